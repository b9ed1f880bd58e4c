/* SPDX-License-Identifier: MIT */
/* The order of one thread's traversal: depth first, and parents first. */
#ifndef BD_TREE_ORDER_H
#define BD_TREE_ORDER_H

#include "tree.h"

/* Put the next part of a directory in tree->current and return 1, or 0 at the end of the task. */
int bd_tree_next(struct bd_tree *tree);

#endif
