/* SPDX-License-Identifier: MIT */
/* Running a job on a tree. tree.h says how to describe one. */
#ifndef BD_TREE_TRAVERSAL_H
#define BD_TREE_TRAVERSAL_H

#include "report.h"

/*
 * Returns what the handler ended the job with, or the error that ended it, or its first failure,
 * or 0. The default is BATCHDEV_THREADS_AUTO.
 */
int bd_traverse(const struct bd_tree_job *job, const struct bd_tree_options *options);

/* What a job with no start hook does. The top may be a link. NULL if memory is short. */
struct bd_directory *bd_traversal_enter_top(struct bd_traversal *traversal);

/* bd_traverse() in parts, for a job that is pulled. After any error, only end it. */
int bd_traversal_init(struct bd_traversal *traversal, const struct bd_tree_job *job,
		      const struct bd_tree_options *options);

/* Before the caller works, each time. The first options say how many threads. It fails if it is
 * over. */
int bd_traversal_resume(struct bd_traversal *traversal, const struct batchdev_options *run);

/* Do a little of a thread's work, or wait for some. Returns 1, or 0 at the end. */
int bd_traversal_step(struct bd_tree *tree);

/* Stop the workers and free everything. Returns as bd_traverse(), and the same if repeated. */
int bd_traversal_end(struct bd_traversal *traversal, int error);

#endif
