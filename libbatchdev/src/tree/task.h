/* SPDX-License-Identifier: MIT */
/*
 * Subtree tasks. When a thread is idle, another donates half of its shallowest directories that
 * are yet to be read, under a stand-in for their parent that has a descriptor of its own.
 *
 * No thread waits for a task that it donated. It drops its reference to the parent, and goes on.
 * Whichever thread drops the last one adopts the parent, and leaves it.
 */
#ifndef BD_TREE_TASK_H
#define BD_TREE_TASK_H

#include "tree.h"

/* After a visit, or early in one: donate a task if a worker is idle, or if one more should start.
 */
void bd_task_offer(struct bd_tree *tree);

/* For a tree with no base. Returns 1 with a task or after a wait, and 0 if all is done. */
int bd_task_take(struct bd_tree *tree);

/* The base has no child left. The tree gets the next base up, or has none. */
int bd_task_finish(struct bd_tree *tree);

/* Once the workers have ended. */
void bd_task_drop_all(struct bd_traversal *traversal);

#endif
