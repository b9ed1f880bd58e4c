/* SPDX-License-Identifier: MIT */
/* The one loop that runs jobs on lists of items. job.h says how to describe one. */
#ifndef BD_ENGINE_H
#define BD_ENGINE_H

#include "delivery.h"
#include "job.h"

/*
 * Returns the first chunk->error, or 0, even if an item's failure stopped the job. A NULL path or
 * an unknown flag is -EINVAL, before any item is tried.
 */
int bd_engine_run(const struct bd_job *job, const struct batchdev_options *options);

/* Begin a row with this. It adds at most one op, which ends the batch if another thread failed. */
static inline void bd_add_stop_check(struct bd_chunk *chunk)
{
	if (chunk->failed && !bd_member_is_alone(chunk->member))
		bd_lane_add(chunk->lane,
			    (struct batchdev_op){
				    .nr = BATCHDEV_NR_LOAD,
				    .skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST,
				    .args = { (uintptr_t)chunk->failed, sizeof(*chunk->failed) } });
}

/* Defines a job's run_rows, with emit and settle inlined: they are its hot loops. */
#define BD_JOB_ROWS(name, emit, settle)           \
	static void name(struct bd_chunk *chunk)  \
	{                                         \
		bd_run_rows(chunk, emit, settle); \
	}

static inline __attribute__((always_inline)) void
bd_run_rows(struct bd_chunk *chunk, bool (*emit)(struct bd_chunk *chunk, size_t row),
	    enum bd_outcome (*settle)(struct bd_chunk *chunk, size_t row))
{
	const size_t most = chunk->rows;
	enum bd_outcome outcome = BD_DONE;
	size_t rows = 0, row = 0;

	batchdev_clear(chunk->lane->batch);
	while (emit(chunk, rows++) && rows < most)
		continue;
	chunk->rows = rows;
	chunk->error = bd_lane_run(chunk->lane);
	bd_delivery_begin(chunk);
	while (row < rows && (outcome = settle(chunk, row)) == BD_DONE)
		row++;
	chunk->settled = row + (outcome == BD_DONE_LAST);
	chunk->outcome = outcome;
}

#endif
