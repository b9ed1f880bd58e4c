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

/* error is 0 if the step is about to be taken. Non-zero ends the job with that value. */
typedef int bd_removal_observer(void *context, const char *path, int error,
				enum bd_removal_step step);

/* The observer may mend a failure, so the parent's rmdir waits for it. */
#define BD_RMTREE_MENDS (1U << 30)
/* Tell the observer before each unlink and rmdir. Only the calling thread works then. */
#define BD_RMTREE_ANNOUNCES (1U << 29)

/* As batchdev_rmtree_with(). */
int bd_rmtree(int dir_fd, const char *path, unsigned int flags, bd_removal_observer *observer,
	      void *context, const struct batchdev_options *options);

#endif
