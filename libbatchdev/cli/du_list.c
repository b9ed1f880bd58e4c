// SPDX-License-Identifier: MIT
/*
 * The order of the lines, and which name of a file is the one that counts, follow from
 * taking entries in order. So one walk does the levels that get lines, and threads only
 * measure each directory of the last.
 */

#include "du_list.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "engine/lane.h"
#include "tree/directory.h"
#include "tree/walker.h"

#define STAT_BLOCK_SIZE 512
/* GNU du reads this many entries at a time, and sorts them by inode if they are many. */
#define GNU_READS 100000
#define GNU_SORTS_ABOVE 10000
#define CIFS_MAGIC 0xff534d42

struct entry {
	/* Its name, and its place in the tree. */
	struct bd_directory *node;
	struct batchdev_stat stat;
	bool is_entered;
};

/* A directory whose line has yet to be printed. */
struct level {
	struct level *parent;
	struct bd_directory *node;
	const struct stat *status;
	bd_amount sum;
	size_t count, next;
	struct entry entries[];
};

struct lister {
	struct bd_du_run *run;
	struct batchdev_walk *walk;
	dev_t device;
	struct level *level;
};

static bd_amount amount_of(const struct lister *lister, const struct stat *status)
{
	if (lister->run->settings.measures == BD_INODES)
		return 1;
	if (lister->run->settings.measures == BD_APPARENT_SIZE)
		return status->st_size;
	return (bd_amount)status->st_blocks * STAT_BLOCK_SIZE;
}

static int is_new(struct lister *lister, const struct stat *status)
{
	struct batchdev_du *du = &lister->run->du;

	if (lister->run->settings.is_confined && status->st_dev != lister->device)
		return 0;
	if (S_ISDIR(status->st_mode) &&
	    bd_inode_set_has(&du->ancestors, status->st_dev, status->st_ino))
		return 0;
	if (!bd_du_remembers(du, status))
		return 1;
	return bd_inode_set_add(&du->counted, status->st_dev, status->st_ino);
}

static int by_inode(const void *first, const void *second)
{
	const ino_t a = ((const struct entry *)first)->stat.status.st_ino;
	const ino_t b = ((const struct entry *)second)->stat.status.st_ino;

	return (a > b) - (a < b);
}

static void order_as_gnu(struct level *level, const char *path)
{
	struct statfs where;

	if (level->count <= GNU_SORTS_ABOVE ||
	    (!statfs(path, &where) && (where.f_type == TMPFS_MAGIC || where.f_type == CIFS_MAGIC ||
				       where.f_type == NFS_SUPER_MAGIC)))
		return;
	for (size_t first = 0; first + GNU_SORTS_ABOVE < level->count; first += GNU_READS)
		qsort(level->entries + first, bd_min(level->count - first, GNU_READS),
		      sizeof(struct entry), by_inode);
}

/* bd_du_run_measure() needs a path that the kernel takes. */
static bool is_measured_whole(const struct lister *lister, const struct entry *entry)
{
	return S_ISDIR(entry->stat.status.st_mode) &&
	       entry->node->depth == lister->run->settings.max_depth &&
	       entry->node->path_length < PATH_MAX;
}

static int is_excluded(const struct lister *lister, const struct entry *entry)
{
	if (!lister->run->settings.pattern_count)
		return 0;

	char *path = bd_directory_path(entry->node, NULL);
	const int excluded = path ? bd_du_excludes(&lister->run->settings, path) : -ENOMEM;

	free(path);
	return excluded;
}

/* The walk must know now which directories it will be asked for. */
static int choose_entered(struct lister *lister)
{
	struct level *level = lister->level;

	bd_walk_skip_all(lister->walk);
	for (struct entry *entry = level->entries; entry < level->entries + level->count; entry++) {
		if (!S_ISDIR(entry->stat.status.st_mode) || is_measured_whole(lister, entry))
			continue;

		const int excluded = is_excluded(lister, entry);
		const int wanted = excluded ? 0 : is_new(lister, &entry->stat.status);

		if (excluded < 0 || wanted < 0 ||
		    (wanted && bd_walk_enter(lister->walk, entry->node->name)))
			return -ENOMEM; /* NOLINT(*.Malloc): the lister has the level. */
		entry->is_entered = wanted;
	}
	return 0;
}

static int descend(struct lister *lister, struct bd_directory *node, const struct stat *status)
{
	struct bd_du_run *run = lister->run;
	struct batchdev_listing listing;
	const int result = batchdev_walk_next(lister->walk, &listing, &run->options);

	if (result <= 0)
		return result ? result : -EIO;
	if (listing.error < 0)
		bd_du_run_fail(run, listing.path, listing.error);

	struct level *level = malloc(sizeof(*level) + listing.count * sizeof(struct entry));

	if (!level)
		return -ENOMEM;
	*level = (struct level){ .parent = lister->level,
				 .node = node,
				 .status = status,
				 .sum = amount_of(lister, status) };
	lister->level = level;
	for (; level->count < listing.count; level->count++) {
		struct bd_directory *child = bd_directory_new(node, listing.names[level->count]);

		if (!child)
			return -ENOMEM;
		level->entries[level->count] =
			(struct entry){ .node = child, .stat = listing.stats[level->count] };
	}
	order_as_gnu(level, listing.path);
	if (bd_inode_set_add(&run->du.ancestors, status->st_dev, status->st_ino) < 0)
		return -ENOMEM;
	return choose_entered(lister);
}

static void ascend(struct lister *lister)
{
	struct level *level = lister->level;

	bd_inode_set_remove(&lister->run->du.ancestors, level->status->st_dev,
			    level->status->st_ino);
	lister->level = level->parent;
	while (level->count)
		bd_directory_free(level->entries[--level->count].node);
	free(level);
}

static int print(const struct lister *lister, const struct bd_directory *node, bd_amount amount)
{
	if (node->depth > lister->run->settings.max_depth)
		return 0;

	char *path = bd_directory_path(node, NULL);

	if (!path)
		return -ENOMEM;
	bd_du_print(&lister->run->settings, amount, path);
	free(path);
	return 0;
}

static int count_by_path(struct lister *lister, const struct entry *entry)
{
	char *path = bd_directory_path(entry->node, NULL);
	int error = path ? 0 : -ENOMEM;

	if (path && entry->stat.error)
		bd_du_run_fail(lister->run, path, entry->stat.error);
	else if (path)
		error = bd_du_run_measure(lister->run, path, &lister->level->sum);
	free(path);
	return error;
}

static int count(struct lister *lister, const struct entry *entry)
{
	const struct stat *status = &entry->stat.status;
	struct bd_du_run *run = lister->run;

	if (entry->is_entered)
		return descend(lister, entry->node, status);

	const int excluded = is_excluded(lister, entry);

	if (excluded)
		return excluded < 0 ? excluded : 0;
	if (entry->stat.error || (is_measured_whole(lister, entry) &&
				  !(run->settings.is_confined && status->st_dev != lister->device)))
		return count_by_path(lister, entry);

	const int wanted = S_ISDIR(status->st_mode) ? 0 : is_new(lister, status);

	if (wanted <= 0)
		return wanted;
	run->done.files++;
	run->done.bytes += (uint64_t)status->st_blocks * STAT_BLOCK_SIZE;
	lister->level->sum += amount_of(lister, status);
	return run->settings.lists_files ? print(lister, entry->node, amount_of(lister, status))
					 : 0;
}

static int list_from(struct lister *lister, struct bd_directory *top, const struct stat *status,
		     bd_amount *sum)
{
	int error = descend(lister, top, status);

	while (!error && lister->level) {
		struct level *level = lister->level;

		if (level->next < level->count) {
			error = count(lister, &level->entries[level->next++]);
			continue;
		}
		*(level->parent ? &level->parent->sum : sum) += level->sum;
		error = print(lister, level->node, level->sum);
		ascend(lister);
	}
	return error;
}

int bd_du_list(struct bd_du_run *run, const char *path, bd_amount *sum)
{
	struct stat status;

	if (lstat(path, &status) || !S_ISDIR(status.st_mode))
		return bd_du_run_measure(run, path, sum);

	struct lister lister = { .run = run, .device = status.st_dev };
	const int wanted = is_new(&lister, &status);

	if (wanted <= 0)
		return wanted;

	struct bd_directory *top = bd_directory_new(NULL, path);
	int error = top ? bd_walk_new(&lister.walk, AT_FDCWD, path,
				      BD_WALK_READS_AHEAD | BD_WALK_GIVES_ALL)
			: -ENOMEM;

	if (!error)
		error = list_from(&lister, top, &status, sum);
	while (lister.level)
		ascend(&lister);
	batchdev_walk_free(lister.walk);
	free(top);
	return error;
}
