// SPDX-License-Identifier: MIT

#include "abandon.h"

#include <sys/syscall.h>

#include "backend_emulator.h"
#include "retry.h"

/* No flag of the ABI: it marks an op whose result has been released, only in here. */
#define RELEASED (1U << 7)

/* The op whose descriptor or mapping this one releases, or NULL. */
static struct batchdev_op *released_by(struct batchdev_op *op)
{
	if ((op->nr != SYS_close && op->nr != SYS_munmap) || !(op->references & 1))
		return NULL;
	return op - op->args[0];
}

static void run_or_pass_over(struct bd_run *run, uint32_t index)
{
	struct batchdev_progress *progress = &run->machine.progress;
	struct bd_retries retries = { 0 };

	while (index == progress->cursor) {
		bd_emulator_advance(run, 1, NULL);
		if (index == progress->cursor &&
		    bd_retry_judge(&retries, &run->machine) == BD_RETRY_FUTILE)
			bd_emulator_try_once(run);
	}
}

/*
 * No more jumps are taken, so the clean-up of every branch is reached. Closing a
 * descriptor once for each could close another thread's, so a second release of
 * the same result is passed over.
 */
void bd_abandon(struct bd_run *run)
{
	struct batchdev_batch *batch = run->batch;
	struct batchdev_progress *progress = &run->machine.progress;

	run->machine.flags = BATCHDEV_SUBMIT_CLEANUP;
	for (uint32_t index = 0; index < batch->count; index++) {
		struct batchdev_op *source = released_by(&batch->ops[index]);

		if (index == progress->cursor && !progress->skip && source &&
		    (source->flags & RELEASED))
			progress->skip = 1;
		run_or_pass_over(run, index);
		if (source && batch->results[index].status != BATCHDEV_STATUS_NOT_RUN)
			source->flags |= RELEASED;
	}
	for (uint32_t index = 0; index < batch->count; index++)
		batch->ops[index].flags &= ~RELEASED;
}
