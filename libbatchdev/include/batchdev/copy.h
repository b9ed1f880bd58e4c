/* SPDX-License-Identifier: MIT */
/*
 * Copy files and trees. What <batchdev/jobs.h> says of results holds here too.
 *
 * A copy has the source's contents, holes, mode, times and extended attributes, but not its
 * owner. It is a clone where the file system can make one. If it is left short, by a
 * failure or as the job is abandoned, it is removed. These are found before anything is written:
 *   -EINVAL  the source and the destination are one file, or a tree would enter its own copy
 *   -ENXIO   a FIFO, socket or device
 *
 * The default is BATCHDEV_THREADS_AUTO.
 */
#ifndef BATCHDEV_COPY_H
#define BATCHDEV_COPY_H

#include <batchdev/walk.h>

BATCHDEV_BEGIN_DECLS

/*
 * Copy each source, following links. A destination that is a directory gets a file of the
 * source's name, and one that is a file is written over in place. Pairs that touch the same
 * file keep their order at any number of threads. Each thread needs two descriptors.
 */
int batchdev_copy_many(int dir_fd, const struct batchdev_pair *pairs, size_t count, int *errors,
		       const struct batchdev_options *options);

/* Copy a symbolic link as a link, rather than what it leads to. */
#define BATCHDEV_COPYTREE_SYMLINKS (1U << 0)
/* Use directories that exist, and replace the files in them. */
#define BATCHDEV_COPYTREE_DIRS_EXIST_OK (1U << 1)
/* Make a hard link to each file, and a copy only where that can't be done. */
#define BATCHDEV_COPYTREE_LINK (1U << 2)
/* Leave out a symbolic link that would be followed but leads nowhere, which otherwise fails. */
#define BATCHDEV_COPYTREE_SKIP_DANGLING (1U << 3)

/*
 * Copy a directory and all that is in it, or as much as can be copied. The destination's
 * missing parents are made. Returns 0, or the negative errno of the first failure.
 *
 * The filter may be NULL. A mount point that it keeps the job out of is copied empty.
 * on_failure may be NULL. Its path is source, joined with the names below it.
 */
int batchdev_copytree(int dir_fd, const char *source, const char *destination, unsigned int flags,
		      const struct batchdev_filter *filter, batchdev_failure_handler *on_failure,
		      void *context, const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
