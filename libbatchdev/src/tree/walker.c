// SPDX-License-Identifier: MIT
/* The public walk: one whole directory at a time. */

#include "walker.h"

#include <stdlib.h>

#include "descriptors.h"
#include "order.h"
#include "read.h"

struct batchdev_walk {
	struct bd_crew crew;
	struct bd_tree_job job;
	struct bd_tree tree;
	struct bd_origin origin;
	int error, first_failure;
	bool gives_all;
	/* The entries given out last, until their directories have been entered. */
	const struct bd_entries *listed;
	bool *skipped;
	char *path;
	size_t path_capacity;
};

int bd_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags)
{
	struct batchdev_walk *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	bd_crew_init(&made->crew, NULL, 1, 0);
	made->job = (struct bd_tree_job){ .called_types = BD_EVERY_TYPE,
					  .reads_in_turn = !(flags & BD_WALK_READS_AHEAD),
					  .identifies = flags & BATCHDEV_WALK_FOLLOW_LINKS,
					  .is_confined = flags & BATCHDEV_WALK_ONE_FILE_SYSTEM,
					  .follows_links = flags & BATCHDEV_WALK_FOLLOW_LINKS };
	if (bd_origin_init(&made->origin, dir_fd, top) ||
	    bd_tree_init(&made->tree, &made->job, &made->crew.leader.lane) ||
	    bd_tree_start(&made->tree, made->origin.fd, "") || !bd_tree_enter(&made->tree, top)) {
		batchdev_walk_free(made);
		return -ENOMEM;
	}
	made->gives_all = flags & BD_WALK_GIVES_ALL;
	made->crew.leader.lane.ops_per_check = 0;
	made->tree.origin = &made->origin;
	made->tree.base->first_child->follows = true;
	*walk = made;
	return 0;
}

int batchdev_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags)
{
	*walk = NULL;
	if (!top || (flags & ~(BATCHDEV_WALK_ONE_FILE_SYSTEM | BATCHDEV_WALK_FOLLOW_LINKS)))
		return -EINVAL;
	return bd_walk_new(walk, dir_fd, top, flags);
}

void batchdev_walk_free(struct batchdev_walk *walk)
{
	if (!walk)
		return;
	bd_tree_destroy(&walk->tree);
	bd_origin_destroy(&walk->origin);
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

	if (walk->skipped && walk->skipped[index])
		return false;
	if (S_ISLNK(status->st_mode))
		return walk->job.follows_links;
	return S_ISDIR(status->st_mode) &&
	       (!walk->job.is_confined || status->st_dev == walk->tree.device);
}

void bd_walk_skip_all(struct batchdev_walk *walk)
{
	free(walk->skipped);
	walk->skipped = NULL;
	walk->listed = NULL;
}

static int enter(struct batchdev_walk *walk, const char *name, bool may_be_link)
{
	struct bd_directory *child = bd_tree_enter(&walk->tree, name);

	if (!child)
		return -ENOMEM;
	child->follows = walk->job.follows_links;
	child->may_be_file = child->follows && may_be_link;
	return 0;
}

int bd_walk_enter(struct batchdev_walk *walk, const char *name)
{
	return enter(walk, name, true);
}

static int enter_listed(struct batchdev_walk *walk)
{
	const struct bd_entries *entries = walk->listed;

	for (size_t index = 0; entries && index < entries->count; index++) {
		if (bd_walk_enters(walk, index) &&
		    enter(walk, entries->names[index],
			  S_ISLNK(entries->stats[index].status.st_mode)))
			return -ENOMEM;
	}
	bd_walk_skip_all(walk);
	return 0;
}

/* A link that leads to no directory, or out of the file system, is no failure. */
static bool is_passed_over(const struct bd_directory *directory)
{
	const int error = directory->error;

	if (error == -EXDEV)
		return directory->depth != BD_TOP_DEPTH;
	return bd_directory_has_gone(directory) ||
	       (directory->may_be_file && !directory->was_opened &&
		(error == -ENOTDIR || error == -ELOOP));
}

static int refuse_cycle(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;

	directory->device = directory->identity->st_dev;
	directory->inode = directory->identity->st_ino;

	const int added = bd_tree_mark_ancestor(tree);

	if (!added) {
		directory->error = -ELOOP;
		directory->read_to_end = true;
	}
	return added < 0 ? added : 0;
}

/* Leave out the entries that have gone, and count the other failures. */
static size_t sift(struct batchdev_walk *walk, struct bd_entries *entries)
{
	size_t kept = 0, failed = 0;

	for (size_t index = 0; index < entries->count; index++) {
		if (entries->stats[index].error) {
			if (bd_means_gone(entries->stats[index].error))
				continue;
			failed++;
			if (!walk->first_failure)
				walk->first_failure = entries->stats[index].error;
		}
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

	const int error = directory->error && is_passed_over(directory) ? 1 : directory->error;

	if (error)
		entries->count = 0;
	if (error < 0 && !walk->first_failure)
		walk->first_failure = error;

	const size_t failed_stats = sift(walk, entries);

	*listing = (struct batchdev_listing){
		.path = walk->path,
		.depth = directory->depth - BD_TOP_DEPTH,
		.count = entries->count,
		.names = entries->names,
		.stats = entries->stats,
		.failed_stats = failed_stats,
		.error = error,
	};
	walk->listed = entries;
	return 1;
}

static int step(struct batchdev_walk *walk, struct batchdev_listing *listing)
{
	struct bd_tree *tree = &walk->tree;
	int result = enter_listed(walk);

	if (result)
		return result;
	do
		result = bd_tree_next(tree);
	while (result > 0 && is_passed_over(tree->current) && !walk->gives_all);
	if (result <= 0)
		return result;
	result = walk->job.follows_links && !tree->current->error ? refuse_cycle(tree) : 0;
	while (!result && !tree->current->read_to_end)
		result = bd_tree_read_more(tree);
	if (!result)
		result = bd_tree_rest(tree);
	return result ? result : give_listing(walk, listing);
}

int batchdev_walk_next(struct batchdev_walk *walk, struct batchdev_listing *listing,
		       const struct batchdev_options *options)
{
	if (!walk->tree.job)
		return walk->error;
	bd_lane_obey(&walk->crew.leader.lane, options);
	walk->tree.threads = options ? options->threads : 1;

	const int result = step(walk, listing);

	bd_tree_set_active(&walk->tree, false);
	if (result > 0)
		return result;
	bd_walk_skip_all(walk);
	bd_tree_destroy(&walk->tree);
	bd_origin_destroy(&walk->origin);
	walk->error = result ? result : walk->first_failure;
	return walk->error;
}

int bd_walk_next_depth(struct batchdev_walk *walk)
{
	const struct bd_directory *directory = walk->tree.current;
	const int error = enter_listed(walk);

	while (directory && !directory->first_child)
		directory = directory->parent;
	return error || !directory ? error : (int)directory->depth;
}
