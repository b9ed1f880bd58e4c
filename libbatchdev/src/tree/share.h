/* SPDX-License-Identifier: MIT */
/*
 * A traversal by a crew of threads, each with a tree of its own. When one has nothing
 * to do, another lends it half of its shallowest directories that are yet to be read,
 * with a descriptor of their parent. So no thread names a directory by a path.
 */
#ifndef BD_TREE_SHARE_H
#define BD_TREE_SHARE_H

#include "engine/queue.h"
#include "tree.h"

struct bd_traversal {
	struct bd_crew crew;
	struct bd_queue queue;
	/* The leader's. */
	struct bd_tree tree;
	const struct bd_tree_job *job;
	/* The rest is under the crew's lock. */
	struct bd_loan *loans;
	unsigned int loan_count, busy, idle;
	bool has_no_spare;
};

/* Zero it first, but for the queue's receive and context. Then start its tree. After any error,
 * only end it. */
int bd_traversal_init(struct bd_traversal *traversal, const struct bd_tree_job *job,
		      const struct batchdev_options *options, uint64_t default_threads);

/* Do a little of the leader's work, or wait for some. Returns 1, or 0 at the end. */
int bd_traversal_step(struct bd_traversal *traversal);

/* Returns as bd_crew_end(). */
int bd_traversal_end(struct bd_traversal *traversal, int error);

/* Take every step, unless there is an error already, and end. */
int bd_traversal_run(struct bd_traversal *traversal, int error);

/* Queue a path that failed. Its receiver gets the error as an int, and then the path. */
int bd_traversal_send_failure(struct bd_member *member, const char *path, int error);

#endif
