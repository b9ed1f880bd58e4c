/* SPDX-License-Identifier: MIT */
/* What the batchdev command needs of du, beyond the public interface. */
#ifndef BD_TREE_DU_H
#define BD_TREE_DU_H

#include <batchdev/walk.h>

#include "inode_set.h"
#include "patterns.h"

struct batchdev_du {
	unsigned int flags;
	batchdev_failure_handler *on_failure;
	void *context;
	struct bd_inode_set counted;
	/* Optional: the names to leave out. */
	const struct bd_pattern *exclude;
	/* Optional, and called from any thread: whether to leave this path out. */
	bool (*excludes)(void *context, const char *path);
	/* The directories above the path, if it is part of a larger tree. */
	struct bd_inode_set ancestors;
	bool follows_top, counts_links;
	/* A failure at a path is only told to the handler, and not returned. */
	bool only_tells;
	/* Optional: progress, which only the calling thread writes. */
	struct batchdev_usage *usage;
};

/* Whether the file may come again, and must not count then. */
static inline bool bd_du_remembers(const struct batchdev_du *du, const struct stat *status)
{
	return ((du->flags & BATCHDEV_DU_OVERLAPPING) ||
		(status->st_nlink > 1 && !S_ISDIR(status->st_mode))) &&
	       !du->counts_links;
}

/* As batchdev_du_measure(). default_threads stands for a 0 in the options. */
int bd_du_measure(struct batchdev_du *du, int dir_fd, const char *path, struct batchdev_size *size,
		  const struct batchdev_options *options, uint64_t default_threads);

#endif
