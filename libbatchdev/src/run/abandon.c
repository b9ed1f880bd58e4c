// SPDX-License-Identifier: MIT
/* Cleaning up after a batch that is given up part-way. */

#include <sys/syscall.h>

#include "emulator.h"
#include "run.h"

/* No flag of the ABI: it marks an op whose result has been released, only in here. */
#define RELEASED (1U << 7)

/* The op whose descriptor or mapping this one releases, or NULL. */
static struct batchdev_op *released_by(struct batchdev_op *op)
{
	if ((op->nr != SYS_close && op->nr != SYS_munmap) || !(op->references & 1))
		return NULL;
	return op - op->args[0];
}

/*
 * No more jumps are taken, so the clean-up of every branch is reached. Closing a
 * descriptor once for each could close another thread's, so a second release of
 * the same result is passed over.
 */
void bd_abandon(struct batchdev_batch *batch, struct bd_machine *machine)
{
	struct batchdev_progress *progress = &machine->progress;

	machine->flags = BATCHDEV_SUBMIT_CLEANUP;
	for (uint32_t index = 0; index < batch->count; index++) {
		struct batchdev_op *source = released_by(&batch->ops[index]);

		if (index == progress->cursor && !progress->skip && source &&
		    (source->flags & RELEASED))
			progress->skip = 1;
		while (index == progress->cursor)
			bd_emulate(machine, index + 1, NULL);
		if (source && batch->results[index].status != BATCHDEV_STATUS_NOT_RUN)
			source->flags |= RELEASED;
	}
	for (uint32_t index = 0; index < batch->count; index++)
		batch->ops[index].flags &= ~RELEASED;
}
