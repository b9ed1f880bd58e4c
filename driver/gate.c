// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "gate.h"

/*
 * Who must see this thread's calls, as BATCHDEV_GATE_*. The driver can't stand
 * in for them, since they read and change the real registers. It declines, and
 * the caller makes plain calls.
 */
unsigned int bd_gate(void)
{
	const unsigned long work = READ_ONCE(current_thread_info()->syscall_work) & BD_ENTRY_WORK;

	if (work & SYSCALL_WORK_SECCOMP)
		return BATCHDEV_GATE_SECCOMP;
	if (work & (SYSCALL_WORK_SYSCALL_TRACE | SYSCALL_WORK_SYSCALL_EMU |
		    SYSCALL_WORK_SYSCALL_EXIT_TRAP))
		return BATCHDEV_GATE_TRACER;
	if (work)
		return BATCHDEV_GATE_OTHER;
	return bd_gate_audited() ? BATCHDEV_GATE_AUDIT : BATCHDEV_GATE_OPEN;
}

const char *bd_gate_name(unsigned int gate)
{
	static const char *const names[] = {
		[BATCHDEV_GATE_OPEN] = "none",
		[BATCHDEV_GATE_SECCOMP] = "seccomp",
		[BATCHDEV_GATE_TRACER] = "tracer",
		[BATCHDEV_GATE_AUDIT] = "audit",
		[BATCHDEV_GATE_OTHER] = "other",
	};

	return names[gate];
}

/* Do what a return to user space would. True if it takes a real return: for a signal. */
bool bd_gate_yield(void)
{
	bd_gate_run_deferred();
	cond_resched();
	/* The freezers count as signals. A second ppoll would overwrite the saved mask. */
	return signal_pending(current) || test_restore_sigmask();
}

/* 0 if the next op can run, or the state in which to stop. */
int bd_gate_attend(struct batchdev_progress *progress)
{
	if (bd_gate_yield())
		return BATCHDEV_STATE_SIGNALLED;
	progress->gate = bd_gate();
	return progress->gate ? BATCHDEV_STATE_DECLINED : 0;
}
