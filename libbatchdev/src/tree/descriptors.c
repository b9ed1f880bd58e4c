// SPDX-License-Identifier: MIT

#include "descriptors.h"

#include <batchdev/calls.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/spare.h"

/* Enough to go on with: the top, the current directory and a child. */
#define LEAN_BUDGET 3
/* Finding a directory again costs a call for each level. Below this depth, that is too dear. */
#define DEEPEST_REST 64

void bd_tree_hold(struct bd_tree *tree, struct bd_directory *directory, int fd)
{
	directory->fd = fd;
	directory->was_opened = true;
	tree->highest_fd = fd > tree->highest_fd ? fd : tree->highest_fd;
	tree->held[tree->held_count++] = directory;
}

void bd_tree_release(struct bd_tree *tree, struct bd_directory *directory)
{
	/* If memory is short it stays held, and the batch's next run fails. */
	if (directory->fd < 0 || batchdev_close(tree->lane->batch, batchdev_int(directory->fd)) < 0)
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
		batchdev_fstat(tree->lane->batch, batchdev_int(directory->fd), directory->identity);
}

static void give_up(struct bd_tree *tree, struct bd_directory *directory)
{
	/* One that was only read ahead is read again in its turn. */
	if (directory->entries && directory != tree->current)
		bd_directory_drop_entries(directory);
	else
		note_identity(tree, directory);
	bd_tree_release(tree, directory);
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
	give_up(tree, victim);
	return victim->fd < 0;
}

/* Hold what this name opens, if it is what the directory was. Else *failure says why not. */
static int open_same(struct bd_tree *tree, struct bd_directory *directory, int dir_fd,
		     const char *name, int *failure)
{
	const struct stat *identity = directory->identity;
	struct batchdev_batch *batch = tree->lane->batch;
	struct stat found = { 0 };
	const int open = batchdev_openat(batch, batchdev_int(dir_fd), name,
					 bd_tree_open_flags(directory), 0);
	const int stat = batchdev_fstat(batch, batchdev_ref(open), &found);
	const int error = bd_tree_run(tree);

	if (error)
		return error;
	*failure = bd_tree_result(tree, open);
	if (*failure < 0)
		return 0;
	bd_tree_hold(tree, directory, *failure);
	*failure = 0;
	if (bd_tree_result(tree, stat) || !identity || found.st_dev != identity->st_dev ||
	    found.st_ino != identity->st_ino) {
		bd_tree_release(tree, directory);
		*failure = -ENOENT;
	}
	return 0;
}

/* The top's name may lead elsewhere by now, as after chdir(). */
static int reopen_top(struct bd_tree *tree, struct bd_directory *top)
{
	const int error = open_same(tree, top, tree->base->fd, top->name, &top->lost);

	return error || !top->lost || !tree->anchor
		       ? error
		       : open_same(tree, top, AT_FDCWD, tree->anchor, &top->lost);
}

static int reopen_child(struct bd_tree *tree, struct bd_directory *child)
{
	const int open = batchdev_openat(tree->lane->batch, batchdev_int(child->parent->fd),
					 child->name, bd_tree_open_flags(child), 0);
	const int error = bd_tree_run(tree);

	if (error)
		return error;
	if (bd_tree_result(tree, open) < 0)
		child->lost = bd_tree_result(tree, open);
	else
		bd_tree_hold(tree, child, bd_tree_result(tree, open));
	return 0;
}

/* The sure way: by name from the nearest ancestor that is open. */
static int descend(struct bd_tree *tree, struct bd_directory *directory)
{
	struct bd_directory *start = directory;

	while (start->fd < 0 && start->parent)
		start = start->parent;
	for (struct bd_directory *parent = start; parent != directory;) {
		struct bd_directory *child = parent->active_child;
		int error = 0;

		child->lost = parent->lost;
		if (!child->lost)
			error = child->depth == BD_TOP_DEPTH ? reopen_top(tree, child)
							     : reopen_child(tree, child);
		if (error)
			return error;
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
	/* The quick way. If the child was moved, ".." is some other directory, and is not used. */
	if (child && child->fd >= 0 && directory->identity) {
		int failure;
		const int error = open_same(tree, directory, child->fd, "..", &failure);

		if (error || directory->fd >= 0)
			return error;
	}
	/* The child has served, and descending takes two descriptors. */
	if (child)
		bd_tree_release(tree, directory->active_child);
	return descend(tree, directory);
}

static void anchor_top(struct bd_tree *tree, const struct bd_directory *top)
{
	if (tree->anchor || tree->base->fd != AT_FDCWD || top->name[0] == '/')
		return;

	char *working = getcwd(NULL, 0);

	if (working && asprintf(&tree->anchor, "%s/%s", working, top->name) < 0)
		tree->anchor = NULL;
	free(working);
}

static void give_up_all_from(struct bd_tree *tree, int ceiling)
{
	for (unsigned int slot = tree->held_count; slot--;) {
		struct bd_directory *directory = tree->held[slot];

		/* A directory that is half read would lose its place. */
		if (directory->fd < ceiling ||
		    (directory == tree->current && !directory->read_to_end))
			continue;
		if (directory->depth == BD_TOP_DEPTH)
			anchor_top(tree, directory);
		give_up(tree, directory);
	}
}

int bd_tree_rest(struct bd_tree *tree)
{
	const int ceiling = tree->highest_fd < 0 ? 0 : bd_spare_ceiling();
	const int highest_fd = tree->highest_fd;

	tree->highest_fd = -1;
	if (highest_fd < ceiling)
		return 0;
	tree->budget = bd_min(tree->budget, LEAN_BUDGET);
	if (tree->current->depth <= DEEPEST_REST)
		give_up_all_from(tree, ceiling);
	while (tree->held_count > LEAN_BUDGET && bd_tree_evict(tree))
		continue;
	for (unsigned int slot = 0; slot < tree->held_count; slot++) {
		if (tree->held[slot]->fd > tree->highest_fd)
			tree->highest_fd = tree->held[slot]->fd;
	}
	return tree->lane->batch->count ? bd_tree_run(tree) : 0;
}
