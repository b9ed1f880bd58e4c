// SPDX-License-Identifier: MIT

#include "descriptors.h"

#include <batchdev/calls.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/spare.h"

/* Enough to go on with: the top, the current directory and a child. */
#define LEAN_BUDGET 3
/* Finding a directory again costs a call for each level. Below this depth, that is too dear. */
#define DEEPEST_REST 64
/* The thread that has the turn may be stuck on a mount that does not answer. */
#define MOST_POLLS 5000

/* The process's generation while one of its threads has the turn, so that fork frees it. */
static unsigned int turn;

void bd_tree_hold(struct bd_tree *tree, struct bd_directory *directory, int fd)
{
	directory->fd = fd;
	directory->was_opened = true;
	tree->highest_fd = fd > tree->highest_fd ? fd : tree->highest_fd;
	tree->held[tree->held_count++] = directory;
	if (!tree->ceiling)
		tree->ceiling = bd_spare_ceiling();
	if (fd >= tree->ceiling)
		tree->budget = bd_min(tree->budget, LEAN_BUDGET);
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

static int reopen_top(struct bd_tree *tree, struct bd_directory *top)
{
	return open_same(tree, top, tree->base->fd, bd_tree_open_name(tree, top), &top->lost);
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

	int result = descend(tree, directory);

	if (result || !bd_is_shortage(directory->lost))
		return result;
	result = bd_tree_make_room(tree, true);
	for (; result > 0 && bd_is_shortage(directory->lost); directory = directory->parent)
		directory->lost = 0;
	return result < 0 ? result : 0;
}

static void give_up_all_from(struct bd_tree *tree, int ceiling)
{
	for (unsigned int slot = tree->held_count; slot--;) {
		struct bd_directory *directory = tree->held[slot];

		/* A directory that is half read would lose its place. */
		if (directory->fd < ceiling ||
		    (directory == tree->current && !directory->read_to_end))
			continue;
		give_up(tree, directory);
	}
}

static bool take_turn(struct bd_tree *tree)
{
	if (!tree->has_turn)
		tree->has_turn = __atomic_exchange_n(&turn, bd_generation, __ATOMIC_RELAXED) !=
				 bd_generation;
	return tree->has_turn;
}

void bd_tree_end_turn(struct bd_tree *tree)
{
	if (tree->has_turn)
		__atomic_store_n(&turn, 0, __ATOMIC_RELAXED);
	tree->has_turn = false;
}

/* Threads that each hold two and need a third would all fail. So all but one close theirs. */
static int await_turn(struct bd_tree *tree)
{
	const struct timespec period = bd_clock_timespec(BD_MILLISECOND);

	give_up_all_from(tree, 0);

	int error = bd_tree_run(tree);

	bd_tree_set_active(tree, false);
	for (int polls = 0; !error && !take_turn(tree) && polls < MOST_POLLS; polls++) {
		const long slept = bd_syscall3(SYS_nanosleep, (long)&period, 0, 0);

		error = bd_lane_is_abandoned(tree->lane, slept == -EINTR)
				? -ECANCELED
				: bd_crew_attend(bd_tree_member(tree));
	}
	tree->has_turn = true;
	bd_tree_set_active(tree, true);
	return error;
}

int bd_tree_make_room(struct bd_tree *tree, bool may_close_all)
{
	int error;

	tree->budget = bd_min(tree->budget, tree->held_count);
	if (tree->lane->batch->count || bd_tree_evict(tree))
		error = bd_tree_run(tree);
	else if (may_close_all && !take_turn(tree))
		error = await_turn(tree);
	else
		return bd_holder_wait(&tree->holder, bd_tree_member(tree));
	return error ? error : 1;
}

int bd_tree_rest(struct bd_tree *tree)
{
	const int ceiling = tree->ceiling;

	if (tree->highest_fd < ceiling)
		return 0;
	tree->highest_fd = -1;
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
