/* SPDX-License-Identifier: MIT */
/*
 * The backend that submits by ring. A batch keeps its own ops and results, which
 * outlive fork, and a mapping holds a window on them. A batch that fits stays
 * there between runs.
 */
#ifndef BD_BACKEND_RING_H
#define BD_BACKEND_RING_H

#include "device/pool.h"
#include "state.h"
#include "transfer.h"

long bd_step_ring(struct bd_run *run);

/* Take the mapping in which the batch ran last, if that is free and on this descriptor. */
static inline struct bd_mapping *bd_window_take_own(const struct batchdev_batch *batch)
{
	struct bd_mapping *mapping = batch->mapping_hint;

	if (!mapping || !bd_pool_try_take(mapping))
		return NULL;
	if (__builtin_expect(
		    mapping->device == __atomic_load_n(&bd_process->device, __ATOMIC_RELAXED), 1))
		return mapping;
	bd_pool_return(mapping);
	return NULL;
}

/* Copy in all the batch's ops if they fit, or else as many as fit from the cursor on. */
void bd_window_load(struct bd_mapping *mapping, const struct batchdev_batch *batch,
		    uint32_t cursor);

/* Take the batch's own mapping, with all its ops as they stand, if there are some and they fit. */
static inline struct bd_mapping *bd_window_take_whole(const struct batchdev_batch *batch)
{
	struct bd_mapping *mapping = bd_window_take_own(batch);

	if (!mapping ||
	    __builtin_expect(mapping->stamp == batch->stamp && mapping->length == batch->count, 1))
		return mapping;
	if (!mapping->device || !batch->count || batch->count > mapping->capacity) {
		bd_pool_return(mapping);
		return NULL;
	}
	bd_window_load(mapping, batch, 0);
	return mapping;
}

/* Run the window from there on. It is always entry 0, so the queues are wound back first. */
static inline long bd_window_submit(const struct bd_mapping *mapping, struct batchdev_progress from)
{
	mapping->sq->progress = from;
	*mapping->sq_head = 0;
	*mapping->cq_tail = 0;
	return bd_mapping_doorbell(mapping, 0);
}

/* After a submit, bring the run up to date and give the mapping back. */
void bd_window_collect(struct bd_run *run, struct bd_mapping *mapping);

#endif
