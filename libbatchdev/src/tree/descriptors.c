// SPDX-License-Identifier: MIT
/* Holding few descriptors whatever the depth, and finding a directory again without one. */

#include <batchdev/calls.h>
#include <stdlib.h>

#include "tree.h"

void bd_tree_hold(struct bd_tree *tree, struct bd_directory *directory, int fd)
{
	directory->fd = fd;
	tree->held[tree->held_count++] = directory;
}

void bd_tree_release(struct bd_tree *tree, struct bd_directory *directory)
{
	/* If memory is short it stays held, and the batch's next run fails. */
	if (directory->fd < 0 || batchdev_close(tree->batch, batchdev_int(directory->fd)) < 0)
		return;

	unsigned int slot = tree->held_count - 1;

	while (tree->held[slot] != directory)
		slot--;
	tree->held[slot] = tree->held[--tree->held_count];
	directory->fd = -1;
}

/* Only if this is known can ".." be trusted to lead back to it. */
static void note_identity(struct bd_tree *tree, struct bd_directory *directory)
{
	if (!directory->identity)
		directory->identity = calloc(1, sizeof(*directory->identity));
	if (directory->identity)
		batchdev_fstat(tree->batch, batchdev_int(directory->fd), directory->identity);
}

bool bd_tree_evict(struct bd_tree *tree)
{
	struct bd_directory *victim = NULL;

	for (unsigned int slot = 0; slot < tree->held_count; slot++) {
		struct bd_directory *directory = tree->held[slot];

		if (directory->depth != BD_TOP_DEPTH && directory != tree->current &&
		    (!victim || directory->depth <= victim->depth))
			victim = directory;
	}
	if (!victim)
		return false;
	/* One that was only read ahead is read again in its turn. */
	if (victim->entries)
		bd_directory_drop_entries(victim);
	else
		note_identity(tree, victim);
	bd_tree_release(tree, victim);
	return victim->fd < 0;
}

/* The quick way. If the child was moved, ".." is some other directory, and is not used. */
static int climb(struct bd_tree *tree, struct bd_directory *directory)
{
	const struct stat *identity = directory->identity;
	struct stat found = { 0 };
	const int open = batchdev_openat(tree->batch, batchdev_int(directory->active_child->fd),
					 "..", BD_TREE_OPEN_FLAGS, 0);
	const int stat = batchdev_fstat(tree->batch, batchdev_ref(open), &found);
	const int error = bd_tree_run(tree);

	if (error || bd_tree_result(tree, open) < 0)
		return error;
	bd_tree_hold(tree, directory, bd_tree_result(tree, open));
	if (bd_tree_result(tree, stat) || found.st_dev != identity->st_dev ||
	    found.st_ino != identity->st_ino)
		bd_tree_release(tree, directory);
	return 0;
}

/* The sure way: by name from an ancestor that is open, as the top always is. */
static int descend(struct bd_tree *tree, struct bd_directory *directory)
{
	struct bd_directory *start = directory;

	while (start->fd < 0)
		start = start->parent;
	for (struct bd_directory *parent = start; parent != directory;) {
		struct bd_directory *child = parent->active_child;

		child->lost = parent->lost;
		if (!child->lost) {
			const int open = batchdev_openat(tree->batch, batchdev_int(parent->fd),
							 child->name, BD_TREE_OPEN_FLAGS, 0);
			const int error = bd_tree_run(tree);

			if (error)
				return error;
			if (bd_tree_result(tree, open) < 0)
				child->lost = bd_tree_result(tree, open);
			else
				bd_tree_hold(tree, child, bd_tree_result(tree, open));
		}
		if (parent != start)
			bd_tree_release(tree, parent);
		parent = child;
	}
	return 0;
}

int bd_tree_regain(struct bd_tree *tree, struct bd_directory *directory)
{
	const struct bd_directory *child = directory->active_child;

	while (tree->held_count >= tree->budget && bd_tree_evict(tree))
		;
	if (child && child->fd >= 0 && directory->identity) {
		const int error = climb(tree, directory);

		if (error || directory->fd >= 0)
			return error;
	}
	/* The child has served, and descending takes two descriptors. */
	if (child)
		bd_tree_release(tree, directory->active_child);
	return descend(tree, directory);
}
