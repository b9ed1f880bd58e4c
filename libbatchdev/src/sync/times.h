/* SPDX-License-Identifier: MIT */
/* Times of modification, on a destination that may keep them in coarser steps than the source. */
#ifndef BD_SYNC_TIMES_H
#define BD_SYNC_TIMES_H

#include "job.h"

/* FAT's, in seconds. */
#define BD_COARSEST_STEP 2

static inline bool bd_is_same_time(struct timespec one, struct timespec other)
{
	return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

/* Whether the old file's time is as near to the source's as it can be. */
bool bd_sync_has_time(struct bd_sync_worker *worker, const struct bd_sync_pair *pair);

/* If the file has only just been written, wait until another write would give it another time. */
void bd_sync_await_next_step(struct bd_sync_worker *worker, const struct stat *source);

#endif
