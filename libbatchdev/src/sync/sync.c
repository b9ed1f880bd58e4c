// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "hard_links.h"
#include "tops.h"
#include "visit.h"

#define ALL_FLAGS                                                                    \
	(BATCHDEV_SYNC_DELETE | BATCHDEV_SYNC_ALLOW_EMPTY | BATCHDEV_SYNC_CHECKSUM | \
	 BATCHDEV_SYNC_DRY_RUN)

/* The path comes as one in the source, or as that of a file of git's. */
static int on_failure(void *context, const char *path, int error)
{
	struct bd_sync *sync = context;
	const struct batchdev_sync_settings *settings = &sync->settings;
	const char *top = sync->tops[BD_DESTINATION];
	const char *source = sync->tops[BD_SOURCE];
	const bool has_twin =
		sync->failed_side == BD_DESTINATION && !strncmp(path, source, strlen(source));
	const char *below = has_twin ? bd_sync_below(sync, path) : NULL;
	char *twin = NULL;

	if (!sync->first_failure)
		sync->first_failure = error;
	if (!settings->on_failure)
		return 0;
	if (below && asprintf(&twin, "%s%s%s", top,
			      *below && top[strlen(top) - 1] != '/' ? "/" : "", below) < 0)
		return -ENOMEM;

	const int result = settings->on_failure(settings->context, twin ? twin : path, error);

	free(twin);
	return result;
}

/* Returns what ended the job early, or 0. */
static int run_pass(struct bd_sync *sync, int dir_fd, const struct batchdev_options *options)
{
	const struct bd_tree_job job = { .start = bd_sync_start,
					 .visit = bd_sync_visit,
					 .leave = sync->is_root ? NULL : bd_sync_leave,
					 .free_state = bd_sync_worker_free,
					 .context = sync,
					 .called_types = BD_EVERY_TYPE,
					 .keeps_open = true,
					 .identifies = true,
					 .reads_whole = true,
					 .reads_singly = true };

	return bd_traverse(&job, &(struct bd_tree_options){ dir_fd, sync->tops[BD_SOURCE],
							    sync->settings.filter, on_failure, sync,
							    &sync->failed_side, options,
							    .only_tells = true });
}

static bool is_valid(const struct batchdev_sync_settings *settings)
{
	return !(settings->flags & ~(uint64_t)ALL_FLAGS) &&
	       !(settings->reserved[0] | settings->reserved[1] | settings->reserved[2]);
}

int batchdev_sync(int dir_fd, const char *source, const char *destination,
		  const struct batchdev_sync_settings *settings,
		  struct batchdev_sync_counts *counts, const struct batchdev_options *options)
{
	struct bd_sync sync = { .tops = { source, destination },
				.top_fd = BD_NO_FD,
				.is_root = !geteuid() };

	clock_gettime(CLOCK_REALTIME, &sync.began);
	if (settings)
		sync.settings = *settings;

	int error = destination && is_valid(&sync.settings) ? run_pass(&sync, dir_fd, options)
							    : -EINVAL;

	while (!error && (sync.marked.count || sync.marks_all) && sync.pass != BD_DELETING) {
		sync.pass = sync.pass == BD_COPYING && sync.has_some_to_replace ? BD_REPLACING
										: BD_DELETING;
		sync.has_failed = sync.first_failure;
		error = run_pass(&sync, dir_fd, options);
	}
	if (counts)
		*counts = sync.counts;
	bd_sync_close_tops(&sync);
	bd_sync_forget_hard_links(&sync);
	bd_inode_set_destroy(&sync.marked);
	return error ? error : sync.first_failure;
}
