// SPDX-License-Identifier: MIT
/* The public walk: one whole directory at a time. */

#include "walker.h"

#include <batchdev/calls.h>
#include <stdlib.h>

#include "tree.h"

struct batchdev_walk {
	struct bd_tree tree;
	unsigned int flags;
	int error;
	/* The current directory has been reached, but is not read to its end. */
	bool unfinished;
	/* The entries given out last, until their directories have been entered. */
	const struct bd_entries *listed;
	bool *skipped;
	dev_t device;
	char *path;
	size_t path_capacity;
};

static const struct bd_tree_job job = { .follows_top = true };

int batchdev_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags)
{
	*walk = NULL;
	if (!top || (flags & ~BATCHDEV_WALK_ONE_FILE_SYSTEM))
		return -EINVAL;

	struct batchdev_walk *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	made->flags = flags;
	if (bd_tree_init(&made->tree, &job, dir_fd, "", NULL) || !bd_tree_enter(&made->tree, top)) {
		batchdev_walk_free(made);
		return -ENOMEM;
	}
	*walk = made;
	return 0;
}

void batchdev_walk_free(struct batchdev_walk *walk)
{
	if (!walk)
		return;
	bd_tree_destroy(&walk->tree);
	free(walk->skipped);
	free(walk->path);
	free(walk);
}

int batchdev_walk_skip(struct batchdev_walk *walk, size_t index)
{
	if (!walk->listed || index >= walk->listed->count)
		return -EINVAL;
	if (!walk->skipped)
		walk->skipped = calloc(walk->listed->count, sizeof(*walk->skipped));
	if (!walk->skipped)
		return -ENOMEM;
	walk->skipped[index] = true;
	return 0;
}

bool bd_walk_enters(const struct batchdev_walk *walk, size_t index)
{
	const struct stat *status = &walk->listed->stats[index].status;

	return S_ISDIR(status->st_mode) && !(walk->skipped && walk->skipped[index]) &&
	       (!(walk->flags & BATCHDEV_WALK_ONE_FILE_SYSTEM) || status->st_dev == walk->device);
}

void bd_walk_skip_all(struct batchdev_walk *walk)
{
	free(walk->skipped);
	walk->skipped = NULL;
	walk->listed = NULL;
}

int bd_walk_enter(struct batchdev_walk *walk, const char *name)
{
	return bd_tree_enter(&walk->tree, name) ? 0 : -ENOMEM;
}

static int enter_listed(struct batchdev_walk *walk)
{
	const struct bd_entries *entries = walk->listed;

	for (size_t index = 0; entries && index < entries->count; index++) {
		if (bd_walk_enters(walk, index) && bd_walk_enter(walk, entries->names[index]))
			return -ENOMEM;
	}
	bd_walk_skip_all(walk);
	return 0;
}

static int find_device(struct batchdev_walk *walk)
{
	struct bd_tree *tree = &walk->tree;
	struct stat status = { 0 };
	const int op = batchdev_fstat(tree->batch, batchdev_int(tree->current->fd), &status);
	const int error = bd_tree_run(tree);

	if (!error)
		tree->current->error = bd_tree_result(tree, op);
	walk->device = status.st_dev;
	return error;
}

/* Leave out the entries that have gone, and count the other failures. */
static size_t sift(struct bd_entries *entries)
{
	size_t kept = 0, failed = 0;

	for (size_t index = 0; index < entries->count; index++) {
		if (entries->stats[index].error == -ENOENT)
			continue;
		failed += entries->stats[index].error != 0;
		if (kept != index) {
			entries->names[kept] = entries->names[index];
			entries->stats[kept] = entries->stats[index];
		}
		kept++;
	}
	entries->count = kept;
	return failed;
}

static int give_listing(struct batchdev_walk *walk, struct batchdev_listing *listing)
{
	const struct bd_directory *directory = walk->tree.current;
	struct bd_entries *entries = directory->entries;

	if (directory->path_length >= walk->path_capacity) {
		char *path = realloc(walk->path, 2 * directory->path_length + 1);

		if (!path)
			return -ENOMEM;
		walk->path = path;
		walk->path_capacity = 2 * directory->path_length + 1;
	}
	/* Parents come first, so the rest of the path is there already. */
	bd_directory_put_name(directory, walk->path);
	walk->path[directory->path_length] = '\0';
	if (directory->error)
		entries->count = 0;

	const size_t failed_stats = sift(entries);

	*listing = (struct batchdev_listing){
		.path = walk->path,
		.depth = directory->depth - BD_TOP_DEPTH,
		.count = entries->count,
		.names = entries->names,
		.stats = entries->stats,
		.failed_stats = failed_stats,
		.error = directory->error,
	};
	walk->listed = entries;
	walk->unfinished = false;
	return 1;
}

static int finish_reading(struct batchdev_walk *walk)
{
	const struct bd_directory *directory = walk->tree.current;
	int error = 0;

	while (!error && !directory->read_to_end)
		error = bd_tree_read_more(&walk->tree);
	if (!error && directory->depth == BD_TOP_DEPTH && !directory->error &&
	    (walk->flags & BATCHDEV_WALK_ONE_FILE_SYSTEM))
		error = find_device(walk);
	return error;
}

static int step(struct batchdev_walk *walk, struct batchdev_listing *listing, bool may_call)
{
	struct bd_tree *tree = &walk->tree;
	int result = enter_listed(walk);

	if (result)
		return result;
	if (!walk->unfinished) {
		result = may_call ? bd_tree_next(tree) : bd_tree_next_if_ready(tree);
		if (result <= 0)
			return result;
		walk->unfinished = true;
	}
	if (!may_call)
		return tree->current->read_to_end ? give_listing(walk, listing) : 0;
	result = finish_reading(walk);
	return result ? result : give_listing(walk, listing);
}

static int step_or_end(struct batchdev_walk *walk, struct batchdev_listing *listing, bool may_call)
{
	if (walk->error)
		return walk->error;

	const int result = step(walk, listing, may_call);

	if (result < 0) {
		walk->error = result;
		bd_walk_skip_all(walk);
		bd_tree_destroy(&walk->tree);
	}
	return result;
}

int batchdev_walk_next(struct batchdev_walk *walk, struct batchdev_listing *listing,
		       const struct batchdev_options *options)
{
	walk->tree.options = options;
	return step_or_end(walk, listing, true);
}

int bd_walk_next_if_ready(struct batchdev_walk *walk, struct batchdev_listing *listing)
{
	return step_or_end(walk, listing, false);
}
