/* SPDX-License-Identifier: MIT */
/* Calls of several kinds as one batch, which another thread can watch and cut short. */
#ifndef BDPY_AIO_BATCH_H
#define BDPY_AIO_BATCH_H

#include "aio_call.h"

struct bdpy_batch {
	struct bdpy_call *calls;
	size_t count;
	char *slots;
	/* Where every second read goes: BDPY_SLOT_SIZE bytes. */
	char *spill;
	/*
	 * Before each call but the first, the batch counts it in `reached`, and then ends if
	 * it `is_halted`. So every call before the last one reached has its outcome.
	 */
	uint64_t reached, is_halted;
	/*
	 * Ops have no fence, so the watcher must put one into this thread with membarrier().
	 * Unless it can, each call has a run to itself, and the fences come between the runs.
	 */
	bool watcher_fences;
	/* Once it has ended: how many calls have an outcome. The others were not begun. */
	size_t finished;
};

/* The options may abandon the batch and its call, but for a write to a regular file. */
void bdpy_batch_run(struct bdpy_batch *batch, const struct batchdev_options *options);

#endif
