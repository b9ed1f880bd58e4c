/* SPDX-License-Identifier: MIT */
/* The call that a job makes on each entry of a directory: a stat, or an unlink. */
#ifndef BD_TREE_CALLS_H
#define BD_TREE_CALLS_H

#include "tree.h"

/* Filter the entries from number first on, and queue their calls or make them at once. */
int bd_calls_queue(struct bd_tree *tree, struct bd_directory *directory, size_t first);

/* After the queue has run, put each result in the entry's stat, and drop those that have gone. */
void bd_calls_collect(const struct bd_tree *tree, struct bd_directory *directory, size_t first);

#endif
