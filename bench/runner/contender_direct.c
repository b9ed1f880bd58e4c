// SPDX-License-Identifier: MIT
/* Plain calls through libc, whose answers are the reference. */

#include <sys/stat.h>

#include "contender.h"

static void direct_run(struct trial *trial)
{
	trial->plan->workload->direct(trial->results, trial->units);
}

static void direct_stat_listing(void *context, const struct listing *listing)
{
	(void)context;
	for (size_t entry = 0; entry < listing->count; entry++)
		statx(listing->dir_fd, listing->names[entry], STATX_FLAGS, STATX_BASIC_STATS,
		      &listing->stats[entry]);
}

const struct contender contender_direct = {
	.name = "direct",
	.run = direct_run,
	.stat_listing = direct_stat_listing,
};
