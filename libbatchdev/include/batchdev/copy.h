/* SPDX-License-Identifier: MIT */
/*
 * Copy files and trees. What <batchdev/jobs.h> says of results holds here too.
 *
 * A copy has the source's contents, holes, mode, times, ACL and extended attributes, as far as
 * that lets in nobody new. It is a clone where the file system can make one, unless the emulator
 * was chosen. A new copy is the caller's, and is removed if it is left short. If only its mode,
 * its times or an attribute can't be set, that is the error, but the copy is in place.
 *
 * A file that is there already is replaced by a rename, and keeps its owner, its group and the
 * attributes that the source lacks. If it is a mount point, or no new file can take its name and
 * owner, it is written in place as by cp, and a failure can leave it short.
 *
 * These are found before anything is written:
 *   -EINVAL  the source and the destination are one file, or a tree would enter its own copy
 *   -ENXIO   a FIFO, socket or device, but for the null device as a source
 *   -EPERM   the destination can't be closed to those who may not read the source
 *
 * The default is BATCHDEV_THREADS_AUTO.
 */
#ifndef BATCHDEV_COPY_H
#define BATCHDEV_COPY_H

#include <batchdev/walk.h>

BATCHDEV_BEGIN_DECLS

/*
 * Copy each source, following links at both ends. A destination that is a directory gets a file of
 * the source's name. One that is a file must be writable, and is written in place if it has other
 * hard links. No pair begins after one has failed, unless the options say BATCHDEV_KEEP_GOING.
 *
 * Pairs that touch the same file keep their order at any number of threads. The job knows a file by
 * its inode number and, as mounts may differ in that, by its name and size too.
 */
int batchdev_copy_many(int dir_fd, const struct batchdev_pair *pairs, size_t count, int *errors,
		       const struct batchdev_options *options);

/* Copy a symbolic link as a link, rather than what it leads to. */
#define BATCHDEV_COPYTREE_SYMLINKS (1U << 0)
/*
 * Use directories that exist, and replace the files and symbolic links in them. No link is written
 * through. A directory where a file goes is -EISDIR, and anything else where one goes -EEXIST.
 */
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
