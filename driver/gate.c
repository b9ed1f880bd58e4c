// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <linux/key.h>

#include "filter.h"
#include "gate.h"

/*
 * Who must see this thread's calls, as BATCHDEV_GATE_*. The driver can't stand
 * in for them, since they read and change the real registers. It declines, and
 * the caller makes plain calls.
 */
unsigned int bd_gate(bool filtered)
{
	const unsigned long work = bd_gate_closers(current, filtered);

	if (work & BD_WORK_SECCOMP)
		return BATCHDEV_GATE_SECCOMP;
	if (work & BD_WORK_TRACER)
		return BATCHDEV_GATE_TRACER;
	if (work)
		return BATCHDEV_GATE_OTHER;
	return bd_gate_audited() ? BATCHDEV_GATE_AUDIT : BATCHDEV_GATE_OPEN;
}

/* After bd_gate_is_closed(). BATCHDEV_GATE_OPEN means that another submit may get through. */
unsigned int bd_gate_why_closed(bool filtered)
{
	/* The thread's first filter has just come. The next submit will ask it about each call. */
	if (!filtered && bd_filter_is_readable())
		return BATCHDEV_GATE_OPEN;
	return bd_gate(filtered);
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

/* A key stays cached only within one call: the next may have no right to it. */
static void bd_gate_drop_cached_key(void)
{
#ifdef CONFIG_KEYS_REQUEST_CACHE
	key_put(current->cached_requested_key);
	current->cached_requested_key = NULL;
#endif
}

/* Whether a cgroup wants this thread slowed, for its memory or its I/O. */
static bool bd_gate_throttled(void)
{
#ifdef CONFIG_MEMCG
	if (current->memcg_nr_pages_over_high)
		return true;
#endif
#if defined(CONFIG_BLK_CGROUP) && defined(HAVE_THROTTLE_DISK)
	return current->throttle_disk;
#elif defined(CONFIG_BLK_CGROUP)
	return current->throttle_queue;
#else
	return false;
#endif
}

/*
 * Do what a return to user space would. Returns 0, or the state in which to stop for a real
 * return. The flag for resume work is cleared, so that it shows when there is more. Some of
 * that work needs the real registers, so the caller sets the flag again as it leaves.
 *
 * These steps wait for the real return, which is at most BD_OPS_PER_SUBMIT ops away:
 *  - restartable sequences, robust futex repair, uprobes, loading the FPU's state and the I/O
 *    bitmap, restoring what KVM changed, and clearing CPU buffers and branch predictions:
 *    they concern user code, and none runs;
 *  - telling RCU, the tick, time accounting and the unwinder of user mode: the thread is
 *    still in the kernel;
 *  - switching to a live patch: the thread stays on the old code, whole, as in one long call;
 *  - choosing a new offset for the stack, which weakens that hardening for one submit;
 *  - a debug kernel's checks for held locks and mappings: a leak is still there to be found.
 */
int bd_gate_yield(bool *owes_resume)
{
	const bool resumes = test_thread_flag(TIF_NOTIFY_RESUME);

	if (resumes) {
		*owes_resume = true;
		clear_thread_flag(TIF_NOTIFY_RESUME);
		/* Pairs with task_work_add(), which queues work and then sets the flag. */
		smp_mb__after_atomic();
	}
	bd_gate_run_deferred();
	bd_gate_drop_cached_key();
	/* cond_resched() heeds no lazy request, and does nothing in a preemptible kernel. */
	if (read_thread_flags() & BD_RESCHED_WORK)
		schedule();
	else
		cond_resched();
	/* The freezers count as signals. A second ppoll would overwrite the saved mask. */
	if (signal_pending(current) || test_restore_sigmask())
		return BATCHDEV_STATE_SIGNALLED;
	if (read_thread_flags() & BD_ARCH_SIGNAL_WORK)
		return BATCHDEV_STATE_SIGNALLED;
	return resumes && bd_gate_throttled() ? BATCHDEV_STATE_PAUSED : 0;
}
