/* SPDX-License-Identifier: MIT */
/* Deleting from the destination, but for what the filter leaves out. */
#ifndef BD_SYNC_PRUNE_H
#define BD_SYNC_PRUNE_H

#include "job.h"

/* Whether anything may be deleted from the current directory. */
bool bd_sync_may_delete(const struct bd_sync_worker *worker);

/* Whether the filter leaves out such an entry of the current directory. */
bool bd_sync_excludes(const struct bd_sync_worker *worker, const char *name, bool is_directory);

/*
 * Delete what has this name in the current directory, and record all that is below it, and any
 * failure. Non-zero ends the job.
 */
int bd_sync_prune(struct bd_sync_worker *worker, const char *name);

/* Likewise for all that is in a directory. Returns 1 if it is empty, 0, or what ends the job. */
int bd_sync_empty(struct bd_sync_worker *worker, const char *name);

#endif
