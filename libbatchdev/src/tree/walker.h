/* SPDX-License-Identifier: MIT */
/* What the Python package needs of a walk, beyond the public interface. */
#ifndef BD_TREE_WALKER_H
#define BD_TREE_WALKER_H

#include <batchdev/walk.h>

/* Give a listing for each directory that is tried. One that would be left out has an error of 1. */
void bd_walk_give_all(struct batchdev_walk *walk);

/* Once it has its filter: give only the error and the type of each stat, and so make few. */
void bd_walk_omit_stats(struct batchdev_walk *walk);

/* The depth of the directory that will be tried next, or 0 at the end. It ends any choosing. */
int bd_walk_next_depth(struct batchdev_walk *walk);

/* Whether the walk means to open names[index] of the latest listing. */
bool bd_walk_enters(const struct batchdev_walk *walk, size_t index);

/* Open none of the latest listing's names, but for those then given to bd_walk_enter(). */
void bd_walk_skip_all(struct batchdev_walk *walk);
int bd_walk_enter(struct batchdev_walk *walk, const char *name);

#endif
