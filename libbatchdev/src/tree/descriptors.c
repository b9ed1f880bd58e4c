// SPDX-License-Identifier: MIT

#include "descriptors.h"

#include <batchdev/calls.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/budget.h"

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
	tree->held[tree->held_count++] = directory;
	if (!tree->ceiling)
		tree->ceiling = bd_budget_ceiling();
	if (fd >= tree->ceiling)
		tree->budget = bd_min(tree->budget, LEAN_BUDGET);
}

void bd_tree_release(struct bd_tree *tree, struct bd_directory *directory)
{
	/* If memory is short it stays held, and the batch's next run fails. */
	if (directory->fd < 0 ||
	    batchdev_close(tree->executor->batch, batchdev_int(directory->fd)) < 0)
		return;

	unsigned int slot = tree->held_count - 1;

	while (tree->held[slot] != directory)
		slot--;
	tree->held[slot] = tree->held[--tree->held_count];
	directory->fd = -1;
}

void bd_tree_identify(struct bd_tree *tree, struct bd_directory *directory)
{
	if (directory->identity)
		return;
	directory->identity = calloc(1, sizeof(*directory->identity));
	if (directory->identity)
		batchdev_fstat(tree->executor->batch, batchdev_int(directory->fd),
			       directory->identity);
	else
		bd_batch_fail(tree->executor->batch, -ENOMEM);
}

static void give_up(struct bd_tree *tree, struct bd_directory *directory)
{
	/* One that was only read ahead is read again in its turn. */
	if (directory->entries && directory != tree->current)
		bd_directory_drop_entries(directory);
	else
		bd_tree_identify(tree, directory);
	bd_tree_release(tree, directory);
}

bool bd_tree_evict(struct bd_tree *tree)
{
	/* The top, or a task's base, could only be found again from the origin. */
	const uint32_t kept_depth = tree->base->depth ? tree->base->depth : BD_TOP_DEPTH;
	struct bd_directory *victim = NULL;

	for (unsigned int slot = 0; slot < tree->held_count; slot++) {
		struct bd_directory *directory = tree->held[slot];

		if (directory->depth != kept_depth && directory != tree->current &&
		    directory != tree->entering && (!victim || directory->depth <= victim->depth))
			victim = directory;
	}
	if (!victim)
		return false;
	give_up(tree, victim);
	return victim->fd < 0;
}

/* NULL if it was closed as it seemed to have no subdirectory. Its name must then do. */
static const struct stat *identity_of(const struct bd_directory *directory)
{
	while (!directory->identity && directory->is_stand_in)
		directory = directory->parent;
	return directory->identity;
}

/*
 * Open one name on the way to the directory, which holds that in place of the last. At its own
 * depth, this must be what it was. *failure is 0, or why it now holds nothing.
 */
static int open_toward(struct bd_tree *tree, struct bd_directory *directory, int dir_fd,
		       const char *name, const struct bd_directory *named, int *failure)
{
	struct batchdev_batch *batch = tree->executor->batch;
	struct stat found = { 0 };
	const int open =
		batchdev_openat(batch, batchdev_int(dir_fd), name, bd_tree_open_flags(named), 0);
	const struct stat *wanted =
		named->depth == directory->depth ? identity_of(directory) : NULL;

	if (wanted)
		batchdev_fstat(batch, batchdev_ref(open), &found);
	bd_tree_release(tree, directory);

	const int error = bd_tree_run(tree);

	if (error)
		return error;
	*failure = bd_tree_result(tree, open);
	if (*failure < 0)
		return 0;
	bd_tree_hold(tree, directory, *failure);
	*failure = 0;
	if (wanted && (found.st_dev != wanted->st_dev || found.st_ino != wanted->st_ino)) {
		bd_tree_release(tree, directory);
		*failure = -ENOENT;
	}
	return 0;
}

/* Those between are lost too, so that none of them is looked for in its turn. */
static void lose(const struct bd_tree *tree, struct bd_directory *directory, uint32_t depth,
		 int error)
{
	for (; directory->depth >= depth; directory = directory->parent) {
		directory->lost = error;
		if (directory == tree->base)
			break;
	}
}

/* The sure way: by name from the nearest ancestor that this thread has open, or from the root. */
static int descend(struct bd_tree *tree, struct bd_directory *directory)
{
	const struct bd_directory *start = directory;

	while (start->fd < 0 && !start->lost && start->parent)
		start = start == tree->base ? tree->traversal->root : start->parent;

	const uint32_t count = directory->depth - start->depth;
	const struct bd_directory **way = calloc(count, sizeof(struct bd_directory *));
	int error = way ? 0 : -ENOMEM, failure = start->lost;
	uint32_t done = 0;

	/* A stand-in comes first, and is replaced by the directory that has the name. */
	for (const struct bd_directory *next = directory; way && next->depth > start->depth;
	     next = next->parent)
		way[next->depth - start->depth - 1] = next;
	for (; !error && !failure && done < count && way[done]; done++)
		error = open_toward(tree, directory, done ? directory->fd : start->fd,
				    bd_tree_name(tree, way[done]), way[done], &failure);
	free(way);
	if (error || !failure)
		return error;

	const int retries =
		bd_is_shortage(failure) && !start->lost ? bd_tree_make_room(tree, true) : 0;

	if (!retries)
		lose(tree, directory, start->depth + (done ? done : 1), failure);
	return retries < 0 ? retries : 0;
}

int bd_tree_regain(struct bd_tree *tree, struct bd_directory *directory)
{
	struct bd_directory *child = tree->current;

	while (tree->held_count >= tree->budget && bd_tree_evict(tree))
		continue;
	/* The quick way. If the child was moved, ".." is some other directory, and is not used. */
	if (child->fd >= 0 && identity_of(directory)) {
		int failure;
		const int error =
			open_toward(tree, directory, child->fd, "..", directory, &failure);

		if (error || !failure)
			return error;
	}
	/* The child has served, and descending takes two descriptors. */
	bd_tree_release(tree, child);
	return descend(tree, directory);
}

static void give_up_all_from(struct bd_tree *tree, int ceiling)
{
	for (unsigned int slot = tree->held_count; slot--;) {
		struct bd_directory *directory = tree->held[slot];

		/* A directory that is half read would lose its place. */
		if (directory->fd >= ceiling &&
		    (directory != tree->current || directory->read_to_end))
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

/* Threads that each have some of what they need would all fail. So all but one stand back. */
static int await_turn(struct bd_tree *tree, bool may_close_all)
{
	const struct timespec period = bd_clock_timespec(BD_MILLISECOND);

	if (may_close_all)
		give_up_all_from(tree, 0);

	int error = bd_tree_run(tree);

	bd_tree_set_active(tree, false);
	for (int polls = 0; !error && !take_turn(tree) && polls < MOST_POLLS; polls++) {
		const long slept = bd_syscall3(SYS_nanosleep, (long)&period, 0, 0);

		error = bd_executor_is_abandoned(tree->executor, slept == -EINTR)
				? -ECANCELED
				: bd_group_attend(tree->worker);
	}
	tree->has_turn = true;
	bd_tree_set_active(tree, true);
	return error;
}

int bd_tree_make_room(struct bd_tree *tree, bool may_close_all)
{
	int error;

	tree->budget = bd_min(tree->budget, tree->held_count);
	if (tree->executor->batch->count || bd_tree_evict(tree))
		error = bd_tree_run(tree);
	else if (!take_turn(tree))
		error = await_turn(tree, may_close_all);
	else
		return bd_holder_wait(&tree->holder, tree->worker);
	return error ? error : 1;
}

int bd_tree_retries(struct bd_tree *tree, int result)
{
	const int retries = bd_is_shortage(result) ? bd_tree_make_room(tree, false) : 0;

	if (retries <= 0)
		bd_tree_end_turn(tree);
	return retries;
}

int bd_tree_call(struct bd_tree *tree, struct batchdev_op op, int *result)
{
	int retries = 1;

	while (retries > 0) {
		struct batchdev_op *added = bd_batch_append(tree->executor->batch, 1);
		const int index = (int)tree->executor->batch->count - 1;

		if (!added)
			return -ENOMEM;
		*added = op;

		const int error = bd_tree_run(tree);

		*result = bd_tree_result(tree, index);
		retries = bd_tree_retries(tree, error ? 0 : *result);
		if (error)
			return error;
	}
	return retries;
}

int bd_tree_rest(struct bd_tree *tree)
{
	/* Only a lean tree has had a descriptor that is not spare. */
	if (tree->budget > LEAN_BUDGET || !tree->base)
		return 0;
	if (tree->current->depth <= DEEPEST_REST)
		give_up_all_from(tree, tree->ceiling);
	while (tree->held_count > LEAN_BUDGET && bd_tree_evict(tree))
		continue;
	return tree->executor->batch->count ? bd_tree_run(tree) : 0;
}

int bd_tree_pause(struct bd_tree *tree)
{
	const int error = bd_tree_rest(tree);

	bd_tree_set_active(tree, false);
	return error;
}
