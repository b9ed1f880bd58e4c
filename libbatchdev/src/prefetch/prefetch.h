/* SPDX-License-Identifier: MIT */
/* The prefetcher: the calling thread reads the hints, and a job's threads do the fetching. */
#ifndef BD_PREFETCH_H
#define BD_PREFETCH_H

#include "plan.h"

struct bd_prefetch_report {
	struct bd_tally tallies[BD_USES];
	uint64_t hints, bytes, rests;
};

/*
 * Work until the pidfd shows that the command has ended. trees is as in struct bd_plan.
 * Returns 0 or a negative errno. The process must then end, as threads may be stuck on a mount.
 */
int bd_prefetch(struct bd_hint_ring *ring, int pidfd, char **trees,
		struct bd_prefetch_report *report);

#endif
