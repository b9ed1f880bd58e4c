/* SPDX-License-Identifier: MIT */
/* Reading a group of directories in two batches: their names, then a call on each name. */
#ifndef BD_TREE_READ_H
#define BD_TREE_READ_H

#include "tree.h"

/* Read the first part of the current directory's next children. */
int bd_tree_read_group(struct bd_tree *tree);

/* Add another part of the current directory to its entries. */
int bd_tree_read_more(struct bd_tree *tree);

/* Forget the current directory's children, and have it read again from its start. */
int bd_tree_rewind(struct bd_tree *tree);

#endif
