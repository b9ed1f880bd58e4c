/* SPDX-License-Identifier: MIT */
/* Calling the program back, which only the caller's thread may do. A worker waits meanwhile. */
#ifndef BD_TREE_REPORT_H
#define BD_TREE_REPORT_H

#include "tree.h"

/* Return function(argument), as run by the caller's thread. Non-zero ends the job. */
int bd_tree_ask_caller(struct bd_tree *tree, int (*function)(void *argument), void *argument);

/*
 * Tell the handler that the directory or, given a name, that entry of it has failed, and keep the
 * job's first failure. An error of 0 is only told. Non-zero ends the job.
 */
int bd_tree_report(struct bd_tree *tree, const struct bd_directory *directory, const char *name,
		   int error, int detail);

static inline int bd_tree_fail(struct bd_tree *tree, const char *name, int error)
{
	return bd_tree_report(tree, tree->current, name, error, 0);
}

/* The receiver of the traversal's queue, unless the job is pulled. */
int bd_tree_answer(void *context, size_t index, const void *data, ssize_t size);

#endif
