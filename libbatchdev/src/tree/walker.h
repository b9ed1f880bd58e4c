/* SPDX-License-Identifier: MIT */
/* What the Python package needs of a walk, beyond the public interface. */
#ifndef BD_TREE_WALKER_H
#define BD_TREE_WALKER_H

#include <batchdev/walk.h>

/* As batchdev_walk_next(), but 0 also if that would take a system call. */
int bd_walk_next_if_ready(struct batchdev_walk *walk, struct batchdev_listing *listing);

/* Whether the walk means to open names[index] of the latest listing. */
bool bd_walk_enters(const struct batchdev_walk *walk, size_t index);

/* Open none of the latest listing's names, but for those then given to bd_walk_enter(). */
void bd_walk_skip_all(struct batchdev_walk *walk);
int bd_walk_enter(struct batchdev_walk *walk, const char *name);

#endif
