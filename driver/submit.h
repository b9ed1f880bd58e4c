/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One entry into the driver, by either path. */
#ifndef BD_SUBMIT_H
#define BD_SUBMIT_H

#include <linux/ptrace.h>

#include "arch.h"
#include "device.h"
#include "shared/machine.h"
#include "short_read.h"

/* On the submitter's stack, and too large to clear twice for each entry. */
struct bd_host {
	struct pt_regs regs;
	struct bd_device *device;
	/* How many more ops may run before returning to user space. */
	u32 budget;
	/* What an interrupted op gave. */
	int restart_code;
	/* Whether TIF_NOTIFY_RESUME was cleared, and has to be set again. */
	bool owes_resume;
	/* How many short paths in a row have declined, and how many more not to try. */
	u8 short_declines, short_pause;
	struct bd_held_file held;
	/* The op in hand, on the write() path. */
	struct batchdev_op op;
};

/*
 * Admit the caller. On success the file is pinned, since a batch can close its
 * own descriptor: call bd_submit_leave(), then drop the pin.
 */
static __always_inline int bd_submit_enter(struct bd_host *host, struct file *file)
{
	struct bd_device *device = file->private_data;
	int error = bd_device_check_owner(device);

	if (unlikely(error))
		return error;
	/* A batch that submits a batch, on any descriptor, could overflow the stack. */
	if (unlikely(bd_arch_in_batch()))
		return -EDEADLK;
	bd_arch_set_in_batch(true);
	get_file(file);

	bd_arch_clear_regs(&host->regs);
	host->device = device;
	host->budget = BD_OPS_PER_SUBMIT;
	host->held.file = NULL;
	host->owes_resume = false;
	host->short_declines = 0;
	host->short_pause = 0;
	return 0;
}

static __always_inline void bd_submit_leave(const struct bd_host *host)
{
	if (unlikely(host->owes_resume))
		set_thread_flag(TIF_NOTIFY_RESUME);
	bd_arch_set_in_batch(false);
}

/* Check the kernel's copy of a submission. The caller says where the ops and results are. */
static __always_inline int bd_submit_load(struct bd_host *host, struct bd_machine *machine,
					  const struct batchdev_submission *submission)
{
	machine->count = submission->count;
	machine->flags = submission->flags;
	machine->progress = submission->progress;
	machine->progress.gate = BATCHDEV_GATE_OPEN;
	/* The kernel restarted this submit after a handler, whose caller has yet to get a look. */
	if (unlikely(submission->progress.state == BATCHDEV_STATE_INTERRUPTED))
		host->budget = 1;

	if ((submission->flags & ~BATCHDEV_SUBMIT_CLEANUP) || submission->reserved[0] ||
	    submission->reserved[1] || submission->progress.cursor > submission->count ||
	    !IS_ALIGNED(submission->ops | submission->results, sizeof(u64)))
		return -EINVAL;
	return 0;
}

/* Charge for the ops that have run. Returns the error that its last state calls for, if any. */
static __always_inline int bd_submit_account(struct bd_host *host,
					     const struct batchdev_progress *before,
					     const struct batchdev_progress *after)
{
	struct bd_device *device = host->device;

	/* At least one, so that empty entries can't keep the thread in the kernel. */
	host->budget -= max(after->cursor - before->cursor, 1U);

	if (likely(after->state == BATCHDEV_STATE_DONE))
		return 0;
	switch (after->state) {
	case BATCHDEV_STATE_HANDED_BACK:
		atomic64_inc(&device->handbacks);
		return 0;
	case BATCHDEV_STATE_DECLINED:
		atomic64_inc(&device->declines);
		WRITE_ONCE(device->last_decline, after->gate);
		return 0;
	case BATCHDEV_STATE_INTERRUPTED:
	case BATCHDEV_STATE_RESTART_BLOCK:
		return host->restart_code;
	case BATCHDEV_STATE_INVALID:
		return -EINVAL;
	case BATCHDEV_STATE_FAULT:
		return -EFAULT;
	default:
		return 0;
	}
}

#endif
