/* SPDX-License-Identifier: MIT */
/* One run of a batch, which may pass from one backend to another at any op. */
#ifndef BD_RUN_STATE_H
#define BD_RUN_STATE_H

#include "batch/batch.h"
#include "shared/machine.h"

struct bd_run {
	struct bd_machine machine;
	struct batchdev_batch *batch;
	const struct batchdev_options *options;
	enum batchdev_backend backend;
	enum batchdev_reason reason;
	uint64_t crossings;
	/* The mapping in use, and the op up to which it has this run's results. */
	const struct bd_mapping *mapping;
	uint32_t synced;
	/* The op after those that were last run for the driver, and how many those were. */
	uint32_t handed_until;
	uint32_t handed_count;
};

/* Make plain calls from here on. */
static inline void bd_run_fall_back(struct bd_run *run, enum batchdev_reason reason)
{
	run->backend = BATCHDEV_BACKEND_EMULATOR;
	run->reason = reason;
	run->machine.progress.state = BATCHDEV_STATE_PAUSED;
}

#endif
