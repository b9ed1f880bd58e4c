// SPDX-License-Identifier: MIT
/*
 * The order of the lines, and which name of a file is the one that counts, follow from
 * taking entries in order. So one thread does the levels that get lines, and others only
 * help to measure each directory of the last. With -L or -S, that thread does every level.
 */

#include "du_list.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "tree/descriptors.h"
#include "tree/traversal.h"

#define STAT_BLOCK_SIZE 512
/* GNU du reads this many entries at a time, and sorts them by inode if they are many. */
#define GNU_READS 100000
#define GNU_SORTS_ABOVE 10000
#define CIFS_MAGIC 0xff534d42

struct entry {
	const char *name;
	struct batchdev_stat *stat;
	bool is_excluded, is_entered;
};

/* A directory's state. Its entries are taken up to each child, and on once that is left. */
struct level {
	struct bd_entries *listing;
	bd_amount sum;
	size_t next;
	/* A link led to it first, so it is not counted again. */
	bool is_repeated;
	struct entry entries[];
};

static void free_level(void *level)
{
	bd_entries_free(((struct level *)level)->listing);
	free(level);
}

static bd_amount amount_of(const struct bd_du_run *run, const struct stat *status)
{
	if (run->settings.measures == BD_INODES)
		return 1;
	if (run->settings.measures == BD_APPARENT_SIZE)
		return status->st_size;
	return (bd_amount)status->st_blocks * STAT_BLOCK_SIZE;
}

static int by_inode(const void *first, const void *second)
{
	const ino_t a = ((const struct entry *)first)->stat->status.st_ino;
	const ino_t b = ((const struct entry *)second)->stat->status.st_ino;

	return (a > b) - (a < b);
}

static void order_as_gnu(struct entry *entries, size_t count, int fd)
{
	struct statfs where;

	if (count <= GNU_SORTS_ABOVE ||
	    (!fstatfs(fd, &where) && (where.f_type == TMPFS_MAGIC || where.f_type == CIFS_MAGIC ||
				      where.f_type == NFS_SUPER_MAGIC)))
		return;
	for (size_t first = 0; first + GNU_SORTS_ABOVE < count; first += GNU_READS)
		qsort(entries + first, bd_min(count - first, GNU_READS), sizeof(*entries),
		      by_inode);
}

/* For a child of the current directory. bd_du_run_measure() needs a path that the kernel takes. */
static bool is_measured_whole(const struct bd_tree *tree, const struct entry *entry)
{
	const struct bd_du_run *run = tree->job->context;

	return tree->current->depth == run->settings.max_depth &&
	       !bd_du_needs_order(&run->settings) &&
	       tree->current->path_length + 1 + strlen(entry->name) < PATH_MAX &&
	       !bd_tree_is_foreign(tree, &entry->stat->status);
}

static int count(struct bd_tree *tree, struct level *level, const struct entry *entry)
{
	struct bd_du_run *run = tree->job->context;
	const struct stat *status = &entry->stat->status;
	const bool is_directory = S_ISDIR(status->st_mode);

	if (entry->stat->error)
		return bd_tree_fail(tree, entry->name, entry->stat->error);

	int result = is_directory ? is_measured_whole(tree, entry)
				  : bd_du_is_new(tree, &run->du, status);

	if (result <= 0)
		return result;
	if (!is_directory) {
		run->done.files++;
		run->done.bytes += (uint64_t)status->st_blocks * STAT_BLOCK_SIZE;
		level->sum += amount_of(run, status);
		if (!run->settings.lists_files || tree->current->depth > run->settings.max_depth)
			return 0;
	}

	char *path = bd_directory_path(tree->current, entry->name);

	result = path ? 0 : -ENOMEM;
	if (path && !is_directory) {
		bd_du_print_entry(&run->settings, amount_of(run, status), path);
	} else if (path && !(result = bd_tree_pause(tree))) {
		run->du.ancestors = &tree->ancestors;
		result = bd_du_run_measure(run, path, &level->sum);
		run->du.ancestors = NULL;
	}
	free(path);
	return result;
}

static int count_up_to_child(struct bd_tree *tree, struct level *level)
{
	int error = 0;

	for (; !error && level->next < level->listing->count &&
	       !level->entries[level->next].is_entered;
	     level->next++) {
		if (!level->entries[level->next].is_excluded)
			error = count(tree, level, &level->entries[level->next]);
	}
	return error;
}

static bool follows_links(const struct bd_tree *tree)
{
	return ((const struct bd_du_run *)tree->job->context)->settings.follows == BD_ALL_LINKS;
}

static int enter(struct bd_tree *tree, const char *name, const struct stat *status)
{
	const struct bd_du_run *run = tree->job->context;
	const int error = bd_du_enter(tree, name, status);

	if (!error)
		tree->current->last_child->follows =
			tree->current->parent ? follows_links(tree) : run->du.follows_top;
	return error;
}

static int follow(struct bd_tree *tree, struct entry *entry)
{
	struct batchdev_stat *stat = entry->stat;

	if (!follows_links(tree) || stat->error || !S_ISLNK(stat->status.st_mode))
		return 0;
	return bd_tree_call(tree,
			    BD_CALL(newfstatat, tree->current->fd, (uintptr_t)entry->name,
				    (uintptr_t)&stat->status, 0),
			    &stat->error);
}

static int choose(struct bd_tree *tree, struct entry *entry)
{
	struct bd_du_run *run = tree->job->context;
	const struct stat *status = &entry->stat->status;
	int result = run->du.excludes ? bd_du_selects(&run->du, tree->current, entry->name) : 1;

	entry->is_excluded = !result;
	if (result <= 0 || (result = follow(tree, entry)) || !S_ISDIR(status->st_mode) ||
	    is_measured_whole(tree, entry))
		return result;

	/* A link below an earlier entry may reach it first, so its visit will decide. */
	struct batchdev_du uncounted = { .counts_links = true };

	result = bd_du_is_new(tree, follows_links(tree) ? &uncounted : &run->du, status);
	entry->is_entered = result > 0;
	return entry->is_entered ? enter(tree, entry->name, status) : result;
}

static int visit(struct bd_tree *tree)
{
	struct batchdev_du *du = &((struct bd_du_run *)tree->job->context)->du;
	struct bd_directory *directory = tree->current;
	struct bd_entries *listing = directory->entries;
	struct level *level = calloc(1, sizeof(*level) + listing->count * sizeof(struct entry));

	if (!level)
		return -ENOMEM;
	level->listing = listing;
	directory->entries = NULL;
	bd_directory_set_state(directory, level, free_level);
	if (follows_links(tree) && !du->counts_links && directory->depth > BD_TOP_DEPTH) {
		const int added =
			bd_inode_set_add(&du->counted, directory->device, directory->inode);

		level->is_repeated = added <= 0;
		if (level->is_repeated)
			return added;
	}
	for (size_t index = 0; index < listing->count; index++)
		level->entries[index] =
			(struct entry){ listing->names[index], .stat = &listing->stats[index] };
	order_as_gnu(level->entries, listing->count, directory->fd);

	int error =
		bd_directory_has_failed(directory) ? bd_tree_fail(tree, NULL, directory->error) : 0;

	for (size_t index = 0; !error && index < listing->count; index++)
		error = choose(tree, &level->entries[index]);
	return error ? error : count_up_to_child(tree, level);
}

static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	struct bd_du_run *run = tree->job->context;
	struct level *above = directory->parent->state;
	const struct level *level = directory->state;
	const struct stat *status = above ? &above->entries[above->next++].stat->status : &run->top;
	const bd_amount sum = level->is_repeated ? 0 : level->sum + amount_of(run, status);

	*(above && !run->settings.separates ? &above->sum : &run->total) += sum;
	if (!level->is_repeated && directory->depth - BD_TOP_DEPTH <= run->settings.max_depth) {
		char *path = bd_directory_path(directory, NULL);

		if (!path)
			return -ENOMEM;
		bd_du_print_entry(&run->settings, sum, path);
		free(path);
	}
	return above ? count_up_to_child(tree, above) : 0;
}

static int start(struct bd_tree *tree)
{
	struct bd_du_run *run = tree->job->context;

	tree->traversal->device = run->top.st_dev;

	const int wanted = bd_du_is_new(tree, &run->du, &run->top);

	return wanted > 0 ? enter(tree, tree->traversal->options.top, &run->top) : wanted;
}

int bd_du_list(struct bd_du_run *run, const char *path)
{
	const struct batchdev_filter filter = { .flags = run->du.flags & ~BATCHDEV_DU_OVERLAPPING };
	const struct bd_tree_options options = { AT_FDCWD,	     path, &filter,
						 run->du.on_failure, run,  .run = &run->options,
						 .only_tells = true };
	const struct bd_tree_job job = { .start = start,
					 .visit = visit,
					 .leave = leave,
					 .context = run,
					 .called_types = BD_EVERY_TYPE,
					 .keeps_open = true,
					 .reads_whole = true,
					 .is_ordered = true };

	if (!(run->settings.max_depth || bd_du_needs_order(&run->settings)) ||
	    fstatat(AT_FDCWD, path, &run->top, run->du.follows_top ? 0 : AT_SYMLINK_NOFOLLOW) ||
	    !S_ISDIR(run->top.st_mode))
		return bd_du_run_measure(run, path, &run->total);
	return bd_traverse(&job, &options);
}
