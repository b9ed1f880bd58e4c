/* SPDX-License-Identifier: MIT */
/* The order of a traversal: depth first, and parents first. */
#ifndef BD_TREE_ORDER_H
#define BD_TREE_ORDER_H

#include "tree.h"

/* Make the next directory current and return 1, or 0 at the end. It may be read only in part. */
int bd_tree_next(struct bd_tree *tree);

/* Give the job the next part of a directory and return 1, or 0 at the end. */
int bd_tree_visit_next(struct bd_tree *tree);

#endif
