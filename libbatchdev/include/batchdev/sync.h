/* SPDX-License-Identifier: MIT */
/*
 * Mirror a tree: contents, holes, modes, times, links, hard links, extended attributes, ACLs,
 * special files, and owners where the caller may set them.
 *
 * A file is replaced by a rename, so however the job ends, it is its old self or its new. No link
 * in the destination is followed, and no file that has another name is changed.
 */
#ifndef BATCHDEV_SYNC_H
#define BATCHDEV_SYNC_H

#include <batchdev/walk.h>

BATCHDEV_BEGIN_DECLS

/* After all copying, delete what the source lacks and the filter does not leave out. */
#define BATCHDEV_SYNC_DELETE (1U << 0)
/* Do that even if the source is empty, as a disk that is not mounted would be. */
#define BATCHDEV_SYNC_ALLOW_EMPTY (1U << 1)
/* Compare the contents of files of one size, rather than trust their times. */
#define BATCHDEV_SYNC_CHECKSUM (1U << 2)
/* Count and report the changes, but make none. */
#define BATCHDEV_SYNC_DRY_RUN (1U << 3)

enum batchdev_change {
	/* The entry is new, or has new contents, or has become a hard link. */
	BATCHDEV_CHANGE_COPY = 1,
	/* Only its owner, permissions, time or attributes differed. */
	BATCHDEV_CHANGE_UPDATE,
	BATCHDEV_CHANGE_DELETE,
};

/* path is below the two tops, which are ".". Non-zero ends the job with that value. */
typedef int batchdev_change_handler(void *context, const char *path, enum batchdev_change change);

/* Zero is the default for each field, and NULL stands for all of them. */
struct batchdev_sync_settings {
	const struct batchdev_filter *filter;
	batchdev_change_handler *on_change;
	/* Its path is in the source or, for what could not be deleted, in the destination. */
	batchdev_failure_handler *on_failure;
	void *context;
	uint64_t flags;
	uint64_t reserved[3];
};

/* Entries of every kind, the top among them, and the sum of the sizes of the files copied. */
struct batchdev_sync_counts {
	uint64_t copied, updated, deleted, unchanged, bytes;
	uint64_t reserved[3];
};

/*
 * Make the directory destination like the directory source, as far as can be done. Its missing
 * parents are made. Returns 0, or the negative errno of the first failure. counts may be NULL.
 *
 * These are failures of the source itself, and then nothing is changed:
 *   -ENODATA      it is empty, with BATCHDEV_SYNC_DELETE but not BATCHDEV_SYNC_ALLOW_EMPTY
 *   -EINVAL       one tree is in the other, and the filter does not leave it out
 * These are failures of an entry:
 *   -ENOTEMPTY    a directory that may not be deleted has its name
 *   -EAGAIN       a directory changed after it was copied, so nothing was deleted from its copy
 *   -EEXIST       the destination takes its name for another's, as by folding case
 *   -EINPROGRESS  a kill left a directory half renamed, and this run may not finish that
 *
 * The default is BATCHDEV_THREADS_AUTO.
 */
int batchdev_sync(int dir_fd, const char *source, const char *destination,
		  const struct batchdev_sync_settings *settings,
		  struct batchdev_sync_counts *counts, const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
