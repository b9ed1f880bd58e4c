/* SPDX-License-Identifier: MIT */
/* Counting what a job has done, on any thread, and telling the program on the caller's. */
#ifndef BD_ENGINE_PROGRESS_H
#define BD_ENGINE_PROGRESS_H

#include <batchdev/backend.h>

#include "base/clock.h"

#define BD_PROGRESS_PERIOD (200 * BD_MILLISECOND)

/* progress may be NULL, in both. */
static inline void bd_progress_add(struct batchdev_tree_progress *progress, uint64_t entries,
				   uint64_t bytes)
{
	if (!progress)
		return;
	__atomic_add_fetch(&progress->entries, entries, __ATOMIC_RELAXED);
	__atomic_add_fetch(&progress->bytes, bytes, __ATOMIC_RELAXED);
}

/* Show it, if that is due. Returns whether the job is to be abandoned. */
static inline bool bd_progress_stops(struct batchdev_tree_progress *progress)
{
	if (!progress || !progress->show || bd_clock_now() < progress->due)
		return false;

	const bool stops = progress->due &&
			   progress->show(progress->context,
					  __atomic_load_n(&progress->entries, __ATOMIC_RELAXED),
					  __atomic_load_n(&progress->bytes, __ATOMIC_RELAXED));

	progress->due = bd_clock_now() + BD_PROGRESS_PERIOD;
	return stops;
}

#endif
