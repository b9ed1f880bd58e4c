// SPDX-License-Identifier: MIT
/* The public walk: one whole directory at a time. */

#include "walker.h"

#include "base/array.h"
#include "descriptors.h"
#include "order.h"
#include "traversal.h"

struct batchdev_walk {
	struct bd_traversal traversal;
	unsigned int flags;
	bool gives_all;
	/* The entries given out last, until their directories have been entered. */
	const struct bd_entries *listed;
	bool *skipped;
	char *path, *failed_path;
	size_t path_capacity;
};

int batchdev_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags)
{
	*walk = NULL;
	if (flags & ~(BATCHDEV_WALK_ONE_FILE_SYSTEM | BATCHDEV_WALK_FOLLOW_LINKS))
		return -EINVAL;

	const bool follows = flags & BATCHDEV_WALK_FOLLOW_LINKS;
	const struct bd_tree_job job = { .enter = follows ? bd_tree_refuse_cycle : NULL,
					 .called_types = BD_EVERY_TYPE,
					 .keeps_open = true,
					 .identifies = follows,
					 .reads_whole = true,
					 .is_ordered = true,
					 .is_pulled = true };
	const struct bd_tree_options options = { .dir_fd = dir_fd, .top = top };
	struct batchdev_walk *made = calloc(1, sizeof(*made));
	const int error = made ? bd_traversal_init(&made->traversal, &job, &options) : -ENOMEM;

	if (error) {
		batchdev_walk_free(made);
		return error;
	}
	made->flags = flags;
	*walk = made;
	return batchdev_walk_filter(made, NULL);
}

void bd_walk_give_all(struct batchdev_walk *walk)
{
	walk->gives_all = true;
}

void bd_walk_omit_stats(struct batchdev_walk *walk)
{
	walk->traversal.job.called_types =
		1U << DT_UNKNOWN | (walk->traversal.filter.one_file_system ? 1U << DT_DIR : 0);
}

int batchdev_walk_filter(struct batchdev_walk *walk, const struct batchdev_filter *filter)
{
	struct bd_traversal *traversal = &walk->traversal;

	if (traversal->is_over || traversal->tree.job)
		return -EINVAL;
	bd_filter_destroy(&traversal->filter);

	const int error = bd_filter_init(&traversal->filter, filter, false);

	traversal->filter.one_file_system |= walk->flags & BATCHDEV_WALK_ONE_FILE_SYSTEM;
	return error ? bd_traversal_end(traversal, error) : 0;
}

void batchdev_walk_free(struct batchdev_walk *walk)
{
	if (!walk)
		return;
	bd_traversal_end(&walk->traversal, 0);
	free(walk->skipped);
	free(walk->path);
	free(walk->failed_path);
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
		return walk->flags & BATCHDEV_WALK_FOLLOW_LINKS;
	return S_ISDIR(status->st_mode) && !bd_tree_is_foreign(&walk->traversal.tree, status);
}

void bd_walk_skip_all(struct batchdev_walk *walk)
{
	free(walk->skipped);
	walk->skipped = NULL;
	walk->listed = NULL;
}

static int enter(struct batchdev_walk *walk, const char *name, bool may_be_link)
{
	struct bd_directory *child = bd_tree_enter(&walk->traversal.tree, name);

	if (!child)
		return -ENOMEM;
	child->follows = walk->flags & BATCHDEV_WALK_FOLLOW_LINKS;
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
	return (error && !bd_directory_has_failed(directory)) ||
	       (directory->may_be_file && !directory->was_opened &&
		(error == -ENOTDIR || error == -ELOOP));
}

static int give_listing(struct batchdev_walk *walk, struct batchdev_listing *listing)
{
	struct bd_tree *tree = &walk->traversal.tree;
	const struct bd_directory *directory = tree->current;
	struct bd_entries *entries = directory->entries;

	if (!BD_ARRAY_FIT(walk->path, directory->path_length, walk->path_capacity))
		return -ENOMEM;
	/* Parents come first, so the rest of the path is there already. */
	bd_directory_put_name(directory, walk->path);
	walk->path[directory->path_length] = '\0';
	free(walk->failed_path);
	walk->failed_path = directory->error ? bd_directory_failed_path(directory) : NULL;
	if (directory->error && !walk->failed_path)
		return -ENOMEM;
	if (directory->error)
		entries->count = 0;
	*listing = (struct batchdev_listing){
		.path = walk->path,
		.depth = directory->depth - BD_TOP_DEPTH,
		.count = entries->count,
		.names = entries->names,
		.stats = entries->stats,
		.error = is_passed_over(directory) ? 1 : directory->error,
		.failed_path = walk->failed_path,
	};
	if (listing->error < 0)
		bd_tree_fail(tree, NULL, listing->error);
	for (size_t index = 0; index < entries->count; index++) {
		if (!bd_tree_calls_on(tree, entries->names[index])) {
			entries->stats[index].error = 0;
			entries->stats[index].status.st_mode =
				DTTOIF(bd_entry_type(entries->names[index]));
		} else if (entries->stats[index].error) {
			bd_tree_fail(tree, entries->names[index], entries->stats[index].error);
			listing->failed_stats++;
		}
	}
	walk->listed = entries;
	return 1;
}

static int step(struct batchdev_walk *walk, struct batchdev_listing *listing, uint64_t threads)
{
	struct bd_tree *tree = &walk->traversal.tree;
	int result = enter_listed(walk);

	if (result)
		return result;
	tree->threads = threads;
	/* Python watches for signals only once its check has seen that a directory is slow. */
	tree->executor->ops_per_check = 0;
	do
		result = bd_tree_next(tree);
	while (result > 0 && !walk->gives_all && is_passed_over(tree->current));
	if (result <= 0)
		return result;
	result = bd_tree_pause(tree);
	return result ? result : give_listing(walk, listing);
}

int batchdev_walk_next(struct batchdev_walk *walk, struct batchdev_listing *listing,
		       const struct batchdev_options *options)
{
	int result = bd_traversal_resume(&walk->traversal, options);

	if (!result)
		result = step(walk, listing, options ? options->threads : 1);
	if (result > 0)
		return result;
	bd_walk_skip_all(walk);
	return bd_traversal_end(&walk->traversal, result);
}

int bd_walk_next_depth(struct batchdev_walk *walk)
{
	const struct bd_directory *directory = walk->traversal.tree.current;
	const int error = enter_listed(walk);

	while (directory && !directory->first_child)
		directory = directory->parent;
	return error || !directory ? error : (int)directory->depth;
}
