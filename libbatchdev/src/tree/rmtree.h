/* SPDX-License-Identifier: MIT */
/* What the Python package needs of rmtree, beyond the public interface. */
#ifndef BD_TREE_RMTREE_H
#define BD_TREE_RMTREE_H

#include <batchdev/walk.h>

enum bd_removal_step {
	BD_STEP_OPEN,
	BD_STEP_LIST,
	BD_STEP_UNLINK,
	BD_STEP_RMDIR,
};

/* The handler may mend a failure, so the parent's rmdir waits for it. */
#define BD_RMTREE_MENDS (1U << 0)
/* Call the handler, with an error of 0, before each unlink and rmdir. */
#define BD_RMTREE_ANNOUNCES (1U << 1)

/* As batchdev_rmtree(). During each call of the handler, *step says what was tried. */
int bd_rmtree(int dir_fd, const char *path, const struct batchdev_filter *filter,
	      batchdev_failure_handler *on_failure, void *context, unsigned int flags, int *step,
	      const struct batchdev_options *options);

#endif
