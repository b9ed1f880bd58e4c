/* SPDX-License-Identifier: MIT */
/* A copier that works for one thread of a traversal. */
#ifndef BD_COPY_WORKER_H
#define BD_COPY_WORKER_H

#include "cursor.h"
#include "tree/tree.h"

/*
 * Open an executor for the copier, as the tree's own holds ops that wait, and have the tree leave
 * it this many descriptors. A failure is the copier's error.
 */
void bd_copier_join(struct bd_copier *copier, struct bd_executor *executor, struct bd_tree *tree,
		    unsigned int descriptors);

/* Whether the error was for want of a descriptor, and the traversal has now given one up. */
bool bd_copier_makes_room(struct bd_copier *copier, struct bd_tree *tree, int error);

/* bd_cursor_move(), tried again while the traversal can give up a descriptor. */
int bd_copier_go_to(struct bd_copier *copier, struct bd_tree *tree, struct bd_cursor *cursor,
		    const struct bd_directory *directory);

#endif
