/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the kernel does around each system call, which calling a handler skips. */
#ifndef BD_GATE_H
#define BD_GATE_H

#include <linux/audit.h>
#include <linux/batchdev.h>
#include <linux/sched/signal.h>

#include "symbols.h"

/*
 * Seccomp, ptrace, user dispatch, tracepoints, and whatever later kernels add.
 * The audit bit is set even when there are no rules.
 */
#define BD_ENTRY_WORK (~(unsigned long)BD_WORK_AUDIT)

#ifdef _TIF_NEED_RESCHED_LAZY
#define BD_RESCHED_WORK (_TIF_NEED_RESCHED | _TIF_NEED_RESCHED_LAZY)
#else
#define BD_RESCHED_WORK _TIF_NEED_RESCHED
#endif

#define BD_EXIT_WORK                                                                    \
	(_TIF_SIGPENDING | _TIF_NOTIFY_SIGNAL | _TIF_NOTIFY_RESUME | BD_RESCHED_WORK | \
	 BD_ARCH_SIGNAL_WORK)

/* What closes the gate. Filtered means that the caller asks the filter about each call. */
static __always_inline unsigned long bd_gate_closers(struct task_struct *task, bool filtered)
{
	return bd_entry_work(task) & BD_ENTRY_WORK & ~(filtered ? BD_WORK_SECCOMP : 0UL);
}

static __always_inline bool bd_gate_audited(void)
{
#ifdef CONFIG_AUDITSYSCALL
	/* The context knows only of rules that were there when this thread entered the kernel. */
	return unlikely(data_race(audit_enabled)) && audit_context() &&
	       (!audit_dummy_context() || READ_ONCE(*bd_audit_rule_count));
#else
	return false;
#endif
}

/* Hidden, so that it stays in a register from op to op. */
static __always_inline struct thread_info *bd_gate_thread(void)
{
	struct task_struct *task = current;

	OPTIMIZER_HIDE_VAR(task);
	return task_thread_info(task);
}

/* This and the next run for every op, so they are worth plain reads, which fold into the tests. */
static __always_inline bool bd_gate_has_exit_work(void)
{
	barrier();
	/* Only a hint: bd_gate_yield() reads the flags again. */
	return data_race(bd_gate_thread()->flags & BD_EXIT_WORK);
}

static __always_inline bool bd_gate_is_closed(bool filtered)
{
	/* An op that was written after a filter came must not be judged by what went before. */
	smp_rmb();
	/* Without its bit here, a thread is not audited. */
	if (data_race(likely((bd_gate_thread()->BD_WORK_WORD & BD_WORK_MASK) ==
			     (filtered ? BD_WORK_SECCOMP : 0))))
		return false;
	return bd_gate_closers(current, filtered) || bd_gate_audited();
}

/* Finish what the last call deferred, such as the release of a closed file. */
static __always_inline void bd_gate_run_deferred(void)
{
	if (unlikely(task_work_pending(current)))
		static_call(bd_task_work_run)();
}

unsigned int bd_gate(bool filtered);
unsigned int bd_gate_why_closed(bool filtered);
const char *bd_gate_name(unsigned int gate);
int bd_gate_yield(bool *owes_resume);

#endif
