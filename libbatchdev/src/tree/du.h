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
	bool follows_top;
	/* Optional: progress, which only the calling thread writes. */
	struct batchdev_usage *usage;
};

/* As batchdev_du_measure(). default_threads stands for a 0 in the options. */
int bd_du_measure(struct batchdev_du *du, int dir_fd, const char *path, struct batchdev_size *size,
		  const struct batchdev_options *options, uint64_t default_threads);

#endif
