/* SPDX-License-Identifier: MIT */
/* Holding few descriptors whatever the depth, and finding a directory again without one. */
#ifndef BD_TREE_DESCRIPTORS_H
#define BD_TREE_DESCRIPTORS_H

#include "tree.h"

void bd_tree_hold(struct bd_tree *tree, struct bd_directory *directory, int fd);
void bd_tree_release(struct bd_tree *tree, struct bd_directory *directory);

/* Queue a stat of an open directory, unless it has one, by which to know it again. */
void bd_tree_identify(struct bd_tree *tree, struct bd_directory *directory);

/* Release the descriptor that will be needed last. False if none can be spared. */
bool bd_tree_evict(struct bd_tree *tree);

static inline bool bd_is_shortage(int error)
{
	return error == -EMFILE || error == -ENFILE;
}

/*
 * After a shortage: close a descriptor, or wait for another thread to. Returns 1 to try again, 0 if
 * none is to be had, or an error. End the turn after the last try.
 */
int bd_tree_make_room(struct bd_tree *tree, bool may_close_all);
void bd_tree_end_turn(struct bd_tree *tree);

/* For a hook, after each try of its own: as bd_tree_make_room() if that was short, or else 0. */
int bd_tree_retries(struct bd_tree *tree, int result);

/* For a hook: make one call, with those retries. */
int bd_tree_call(struct bd_tree *tree, struct batchdev_op op, int *result);

/* Try to open the current directory, or its parent, again. If it is not there, it is lost. */
int bd_tree_regain(struct bd_tree *tree, struct bd_directory *directory);

/* Before a wait of any length: close the descriptors that the process can't spare. */
int bd_tree_rest(struct bd_tree *tree);

/* The same, and let no other thread wait for the rest. */
int bd_tree_pause(struct bd_tree *tree);

#endif
