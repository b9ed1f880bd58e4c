// SPDX-License-Identifier: MIT
/* Adding up a tree by the rules of GNU du. */

#include <batchdev/calls.h>
#include <stdlib.h>

#include "inode_set.h"
#include "tree.h"

#define STAT_BLOCK_SIZE 512

struct batchdev_du {
	unsigned int flags;
	batchdev_failure_handler *on_failure;
	void *context;
	struct bd_inode_set counted;
};

struct measure {
	/* First, so that a pointer to the tree is one to the measure. */
	struct bd_tree tree;
	struct batchdev_du *du;
	struct batchdev_usage *usage;
	/* The directories being visited, which a bind mount can show again below themselves. */
	struct bd_inode_set ancestors;
	dev_t device;
	/* What the handler returned, which may be positive. */
	int verdict;
};

int batchdev_du_new(struct batchdev_du **du, unsigned int flags,
		    batchdev_failure_handler *on_failure, void *context)
{
	*du = NULL;
	if (flags & ~(BATCHDEV_DU_ONE_FILE_SYSTEM | BATCHDEV_DU_OVERLAPPING))
		return -EINVAL;
	*du = malloc(sizeof(**du));
	if (!*du)
		return -ENOMEM;
	**du = (struct batchdev_du){ .flags = flags, .on_failure = on_failure, .context = context };
	return 0;
}

void batchdev_du_free(struct batchdev_du *du)
{
	if (du)
		bd_inode_set_destroy(&du->counted);
	free(du);
}

static int fail(struct measure *measure, const char *name, int error)
{
	const struct batchdev_du *du = measure->du;

	measure->usage->failures++;
	measure->verdict = bd_directory_report(measure->tree.current, name, error, du->on_failure,
					       du->context);
	return measure->verdict ? -ECANCELED : 0;
}

/* 1 if the file is to be counted, 0 if not, or -ENOMEM. */
static inline int is_new(struct measure *measure, const struct stat *status)
{
	struct batchdev_du *du = measure->du;
	const bool is_directory = S_ISDIR(status->st_mode);

	if ((du->flags & BATCHDEV_DU_ONE_FILE_SYSTEM) && status->st_dev != measure->device)
		return 0;
	if ((du->flags & BATCHDEV_DU_OVERLAPPING) || (!is_directory && status->st_nlink > 1))
		return bd_inode_set_add(&du->counted, status->st_dev, status->st_ino);
	return !is_directory ||
	       !bd_inode_set_has(&measure->ancestors, status->st_dev, status->st_ino);
}

static inline int count(struct measure *measure, const char *name, const struct batchdev_stat *stat)
{
	const struct stat *status = &stat->status;

	if (stat->error)
		return fail(measure, name, stat->error);

	const int wanted = is_new(measure, status);

	if (wanted <= 0)
		return wanted;
	measure->usage->bytes += (uint64_t)status->st_blocks * STAT_BLOCK_SIZE;
	measure->usage->apparent_bytes += status->st_size;
	measure->usage->files++;
	if (!S_ISDIR(status->st_mode))
		return 0;

	struct bd_directory *child = bd_tree_enter(&measure->tree, name);

	if (!child)
		return -ENOMEM;
	child->device = status->st_dev;
	child->inode = status->st_ino;
	return 0;
}

static int visit(struct bd_tree *tree)
{
	struct measure *measure = (struct measure *)tree;
	const struct bd_directory *directory = tree->current;
	const struct bd_entries *entries = directory->entries;
	int error = 0;

	if (bd_inode_set_add(&measure->ancestors, directory->device, directory->inode) < 0)
		return -ENOMEM;
	for (size_t index = 0; !error && index < entries->count; index++)
		error = count(measure, entries->names[index], &entries->stats[index]);
	return !error && directory->error ? fail(measure, NULL, directory->error) : error;
}

static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	struct measure *measure = (struct measure *)tree;

	bd_inode_set_remove(&measure->ancestors, directory->device, directory->inode);
	return 0;
}

static const struct bd_tree_job job = { .leave = leave };

static int count_top(struct measure *measure, const char *path)
{
	struct bd_tree *tree = &measure->tree;
	struct batchdev_stat top = { 0 };
	const int op = batchdev_fstatat(tree->batch, batchdev_int(tree->base->fd), path,
					&top.status, AT_SYMLINK_NOFOLLOW);
	const int error = bd_tree_run(tree);

	if (error)
		return error;
	top.error = bd_tree_result(tree, op);
	measure->device = top.status.st_dev;
	return count(measure, path, &top);
}

int batchdev_du_measure(struct batchdev_du *du, int dir_fd, const char *path,
			struct batchdev_usage *usage, const struct batchdev_options *options)
{
	struct measure measure = { .du = du, .usage = usage };

	*usage = (struct batchdev_usage){ 0 };
	if (!path)
		return -EINVAL;

	int error = bd_tree_init(&measure.tree, &job, dir_fd, "", options);

	if (!error)
		error = count_top(&measure, path);
	if (!error)
		error = bd_tree_visit_all(&measure.tree, visit);
	bd_tree_destroy(&measure.tree);
	bd_inode_set_destroy(&measure.ancestors);
	return measure.verdict ? measure.verdict : error;
}
