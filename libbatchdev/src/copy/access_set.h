/* SPDX-License-Identifier: MIT */
/*
 * Which pairs may be copied at once. A copy only adds or rewrites a regular file, so it can't
 * change where a path that works already leads. So one look beforehand shows what each pair
 * reads and writes, and a pair for which it does not is copied alone. A file that is replaced gets
 * another inode, but under its one name, so the old number still stands for it.
 */
#ifndef BD_COPY_ACCESS_SET_H
#define BD_COPY_ACCESS_SET_H

#include <batchdev/jobs.h>
#include <limits.h>

#include "replace/copier.h"

/* Two files may share a number, which costs only speed. */
struct bd_access_set {
	uint64_t reads, writes;
	/* The same by name and size, as two mounts may number a file differently. 0 if new. */
	uint64_t reads_like, writes_like;
	dev_t written_device;
	/* The source is a regular file, and the numbers are good. */
	bool is_known;
};

struct bd_access_set bd_access_set_of(struct bd_copier *copier, int dir_fd,
				      const struct batchdev_pair *pair);

/* How many of the first are independent of each other: at least one. */
size_t bd_count_independent(const struct bd_access_set *access_sets, size_t count);

/* Where the copy goes if the destination is a directory. False if that is too long. */
bool bd_path_inside(const struct batchdev_pair *pair, char path[PATH_MAX]);

#endif
