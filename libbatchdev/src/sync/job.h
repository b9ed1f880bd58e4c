/* SPDX-License-Identifier: MIT */
/*
 * Mirroring a tree. A first traversal of the source copies. If it finds something to delete, later
 * ones go back to those directories.
 *
 *   sync.c        the passes; tops.c has the checks that come first
 *   visit.c       one directory; entries.c decides which of its entries need what
 *   listing.c     the destination's names, and the batch that looks at them
 *   spelling.c    names that differ from the destination's only in case
 *   entry.c       one entry that is no directory; hard_links.c if it has several names
 *   put.c         giving a new entry its name, whatever had that before
 *   metadata.c    comparing and updating owners, permissions and attributes; times.c for times
 *   prune.c       deleting
 *   job.c         what they share
 */
#ifndef BD_SYNC_JOB_H
#define BD_SYNC_JOB_H

#include <batchdev/sync.h>

#include "copy/cursor.h"
#include "copy/directory.h"
#include "copy/worker.h"
#include "tree/traversal.h"

/* Functions that bring an entry up to date return this, a batchdev_change, or an error. */
#define BD_UNCHANGED 0
/* The name may have become a link's or a FIFO's since it was looked at. */
#define BD_SYNC_OPEN_FILE (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

/* A name that changes only its case goes by this and 8 hex digits. spelling.c says why. */
#define BD_DETOUR_PREFIX ".renaming"

enum bd_side {
	BD_SOURCE,
	BD_DESTINATION,
	BD_SIDES
};

enum bd_sync_pass {
	BD_COPYING,
	/* Of the directories that stand where files go, as that both copies and deletes. */
	BD_REPLACING,
	BD_DELETING,
};

struct bd_sync {
	struct batchdev_sync_settings settings;
	const char *tops[BD_SIDES];
	/* NULL, or the same without links, from the root. */
	char *real_tops[BD_SIDES];
	struct bd_identity identities[BD_SIDES];
	/* The destination's. In a dry run there may be none. */
	int top_fd;
	enum bd_sync_pass pass;
	bool top_is_new, is_root, has_listxattrat;
	/* When the job began, by the clock that stamps files. */
	struct timespec began;
	/* In an earlier pass. */
	bool has_failed;
	/* The side that the failure in hand is on. */
	int failed_side;
	int first_failure;

	/* The rest is under the thread group's lock. */
	struct batchdev_sync_counts counts;
	/* The source's directories that later passes need, unless there are too many.
	 * Each is there by its device and inode, and by its ctime and inode. */
	struct bd_inode_set marked;
	bool marks_all, has_some_to_replace;
	/* A search tree of the files that have several names. */
	void *hard_links;
	unsigned int link_waiters;
};

/* The state of a directory of the source. */
struct bd_sync_directory {
	/* This job has made its copy or, in a dry run, would have. */
	bool is_new;
	/* Its copy had another spelling. */
	bool is_renamed;
	/* It, or one above it, could not be read whole. */
	bool is_incomplete;
	/* Directories collide in one above it. */
	bool is_below_collision;
	/* Unless it is 0: a mode that would shut us out, and so is set when the copy is left. */
	mode_t last_mode;
};

/* One thread's. It has an executor of its own, as the tree's holds ops that wait. */
struct bd_sync_worker {
	struct bd_sync *sync;
	struct bd_tree *tree;
	struct bd_executor executor;
	struct bd_cursor cursor;
	struct bd_directory_copy directory;
	/* The current directory has been made ready for changes, and will need putting right. */
	bool is_changing;
	/* Its source has changed since the first pass, so what it lacks may only have moved. */
	bool is_outdated;
	/* A name of the source leads to an entry with another, which may be all there is of it. */
	bool has_collision;
	/* That entry may be a directory, so what one below lacks may be under the other name. */
	bool has_directory_collision;
	struct batchdev_sync_counts counts;
	/* What was last learnt of the destination. A time_step of 0 is not known. */
	dev_t time_device, ids_device;
	int64_t time_step;
	uid_t tried_owner;
	gid_t tried_group;
	bool has_tried_ids, takes_owner, takes_group;
	struct bd_copier copier;
};

/* An entry of the current directory, and what has its name in the destination. */
struct bd_sync_pair {
	/* If there is nothing, old.status is zero. */
	struct bd_file source, old;
	/* That had another spelling. */
	bool is_renamed;
};

static inline bool bd_sync_has(const struct bd_sync_worker *worker, unsigned int flag)
{
	return worker->sync->settings.flags & flag;
}

static inline bool bd_sync_is_dry(const struct bd_sync_worker *worker)
{
	return bd_sync_has(worker, BATCHDEV_SYNC_DRY_RUN);
}

static inline bool bd_sync_is_first_pass(const struct bd_sync_worker *worker)
{
	return worker->sync->pass == BD_COPYING;
}

/* Whether a directory of the caller's with this mode must be opened up for the job. */
static inline bool bd_sync_is_impassable(const struct bd_sync_worker *worker, mode_t mode)
{
	return (~mode & BD_PASSABLE) && !worker->sync->is_root && !bd_sync_is_dry(worker);
}

/* Whether a failure to read the current directory would be news. The first pass marks none such. */
static inline bool bd_sync_is_news(const struct bd_sync_worker *worker)
{
	const struct bd_sync *sync = worker->sync;

	return bd_sync_is_first_pass(worker) || !sync->marks_all || !sync->has_failed;
}

/* NULL if memory is short. */
struct bd_sync_worker *bd_sync_worker_of(struct bd_tree *tree);
void bd_sync_worker_free(void *state);

bool bd_sync_is_detour(const char *name);

/* The part of a path in the source that is below the top, which may be "". */
const char *bd_sync_below(const struct bd_sync *sync, const char *path);

/* Before any change to the entries of the current directory. */
int bd_sync_begin_changes(struct bd_sync_worker *worker);

/*
 * Count and report an outcome, for this path below the current directory, or for that itself.
 * Non-zero ends the job.
 */
int bd_sync_record(struct bd_sync_worker *worker, const char *name, int outcome, enum bd_side side);

static inline bool bd_sync_makes_room(struct bd_sync_worker *worker, int error)
{
	return bd_copier_makes_room(&worker->copier, worker->tree, error);
}

#endif
