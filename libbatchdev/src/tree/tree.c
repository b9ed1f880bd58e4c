// SPDX-License-Identifier: MIT
/* The order of a traversal, and the one batch that all its calls go through. */

#include "tree.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "base/syscall.h"

#define OPS_PER_CHECK 1024

int bd_tree_init(struct bd_tree *tree, const struct bd_tree_job *job, int dir_fd,
		 const char *prefix, const struct batchdev_options *options)
{
	*tree = (struct bd_tree){
		.job = job,
		.options = options,
		.batch = batchdev_new(),
		.base = bd_directory_new(NULL, prefix),
		.retired_end = &tree->retired,
		.budget = BD_TREE_HELD,
	};
	tree->current = tree->base;
	if (!tree->batch || !tree->base)
		return -ENOMEM;
	tree->base->fd = dir_fd;
	return 0;
}

/* The batch was given up, or never ran: close what it opened, and what it had yet to close. */
static void drop_batch(struct batchdev_batch *batch)
{
	for (uint32_t index = 0; index < batch->count; index++) {
		const struct batchdev_op *op = &batch->ops[index];
		const int64_t result = batchdev_get_result(batch, (int)index);

		if (op->nr == SYS_openat && result >= 0)
			bd_syscall3(SYS_close, result, 0, 0);
		else if (op->nr == SYS_close && result == BATCHDEV_NOT_RUN)
			bd_syscall3(SYS_close, (long)op->args[0], 0, 0);
	}
	batchdev_free(batch);
}

static struct bd_directory *take_retired(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->retired;

	tree->retired = directory->next;
	if (!tree->retired)
		tree->retired_end = &tree->retired;
	return directory;
}

void bd_tree_destroy(struct bd_tree *tree)
{
	if (tree->batch)
		drop_batch(tree->batch);
	while (tree->held_count)
		bd_syscall3(SYS_close, tree->held[--tree->held_count]->fd, 0, 0);
	while (tree->retired)
		bd_directory_free(take_retired(tree));
	while (tree->current) {
		struct bd_directory *directory = tree->current;

		tree->current = directory->parent;
		bd_directory_free(directory);
	}
	free(tree->dirents);
	*tree = (struct bd_tree){ 0 };
}

static int settle_retired(struct bd_tree *tree)
{
	int error = 0;

	while (tree->retired && !error) {
		struct bd_directory *directory = take_retired(tree);

		if (directory->op != BD_NO_OP)
			error = tree->job->settle(tree, directory,
						  bd_tree_result(tree, directory->op));
		bd_directory_free(directory);
	}
	return error;
}

/* A batch calls the check only if it is long, and a tree may have none that is. */
static bool is_abandoned(struct bd_tree *tree)
{
	const struct batchdev_options *options = tree->options;

	tree->ops_since_check += tree->batch->count;
	if (tree->ops_since_check < OPS_PER_CHECK)
		return false;
	tree->ops_since_check = 0;
	return options && options->check && options->check(options->context, false);
}

int bd_tree_run(struct bd_tree *tree)
{
	int error = is_abandoned(tree) ? -ECANCELED : batchdev_run(tree->batch, tree->options);

	if (!error)
		error = settle_retired(tree);
	/* After an error the ops stay, for drop_batch(). */
	if (!error)
		batchdev_clear(tree->batch);
	return error;
}

struct bd_directory *bd_tree_enter(struct bd_tree *tree, const char *name)
{
	struct bd_directory *parent = tree->current;
	struct bd_directory *child = bd_directory_new(parent, name);

	if (!child)
		return NULL;
	if (parent->first_child)
		parent->last_child->next = child;
	else
		parent->first_child = child;
	parent->last_child = child;
	return child;
}

static bool must_be_regained(const struct bd_directory *directory)
{
	return directory->fd < 0 && directory->parent && !directory->lost;
}

static int leave(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;

	bd_tree_release(tree, directory);
	tree->current = directory->parent;
	tree->current->active_child = NULL;
	directory->next = NULL;
	directory->op = BD_NO_OP;
	*tree->retired_end = directory;
	tree->retired_end = &directory->next;
	return tree->job->leave ? tree->job->leave(tree, directory) : 0;
}

int bd_tree_next_if_ready(struct bd_tree *tree)
{
	bd_directory_drop_entries(tree->current);
	while (!tree->current->first_child) {
		if (tree->current == tree->base || must_be_regained(tree->current->parent))
			return 0;

		const int error = leave(tree);

		if (error)
			return error;
	}

	struct bd_directory *parent = tree->current, *child = parent->first_child;

	if (!child->entries)
		return 0;
	parent->first_child = child->next;
	parent->active_child = child;
	tree->current = child;
	return 1;
}

int bd_tree_next(struct bd_tree *tree)
{
	int result;

	while (!(result = bd_tree_next_if_ready(tree))) {
		struct bd_directory *current = tree->current;

		if (current->first_child)
			result = must_be_regained(current) ? bd_tree_regain(tree, current)
							   : bd_tree_read_group(tree);
		else if (current != tree->base)
			result = bd_tree_regain(tree, current->parent);
		else
			return tree->batch->count ? bd_tree_run(tree) : 0;
		if (result)
			break;
	}
	return result;
}

int bd_tree_visit_all(struct bd_tree *tree, int (*visit)(struct bd_tree *tree))
{
	int result;

	while ((result = bd_tree_next(tree)) > 0) {
		result = visit(tree);
		while (!result && !tree->current->read_to_end) {
			bd_entries_clear(tree->current->entries);
			result = bd_tree_read_more(tree);
			if (!result)
				result = visit(tree);
		}
		if (result)
			break;
	}
	return result;
}
