// SPDX-License-Identifier: MIT

#include "tree.h"

#include <stdlib.h>

/* Many of a tree's chunks are only a few ops. */
#define OPS_PER_CHECK 1024

int bd_tree_init(struct bd_tree *tree, const struct bd_tree_job *job, struct bd_lane *lane)
{
	*tree = (struct bd_tree){
		.job = job,
		.lane = lane,
		.retired_end = &tree->retired,
		.budget = BD_TREE_HELD,
		.dirents = malloc((size_t)BD_TREE_GROUP * BD_READS_PER_PART * BD_READ_SIZE),
	};
	lane->ops_per_check = OPS_PER_CHECK;
	return tree->dirents ? bd_lane_open(lane, 1) : -ENOMEM;
}

int bd_tree_start(struct bd_tree *tree, int dir_fd, const char *prefix)
{
	tree->current = tree->base = bd_directory_new(NULL, prefix);
	if (!tree->base)
		return -ENOMEM;
	tree->base->fd = dir_fd;
	return 0;
}

/* The batch was given up, or never ran: close what it opened, and what it had yet to close. */
static void drop_batch(struct bd_lane *lane)
{
	const struct batchdev_batch *batch = lane->batch;

	for (uint32_t index = 0; index < batch->count; index++) {
		const struct batchdev_op *op = &batch->ops[index];
		const int64_t result = batchdev_get_result(batch, (int)index);

		if (op->nr == SYS_openat && result >= 0)
			bd_close((int)result);
		else if (op->nr == SYS_close && result == BATCHDEV_NOT_RUN)
			bd_close((int)op->args[0]);
	}
	bd_lane_close(lane);
}

static struct bd_directory *take_retired(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->retired;

	tree->retired = directory->next;
	if (!tree->retired)
		tree->retired_end = &tree->retired;
	return directory;
}

void bd_tree_set_active(struct bd_tree *tree, bool is_active)
{
	if (tree->is_active)
		bd_holder_step(&tree->holder, true);
	if (is_active && !tree->is_active)
		bd_holder_begin(&tree->holder);
	else if (!is_active && tree->is_active)
		bd_holder_end(&tree->holder);
	tree->is_active = is_active;
}

void bd_tree_destroy(struct bd_tree *tree)
{
	if (tree->lane && tree->lane->batch)
		drop_batch(tree->lane);
	if (tree->state)
		tree->job->free_state(tree->state);
	while (tree->held_count)
		bd_close(tree->held[--tree->held_count]->fd);
	bd_tree_set_active(tree, false);
	while (tree->retired)
		bd_directory_free(take_retired(tree));
	while (tree->current) {
		struct bd_directory *directory = tree->current;

		tree->current = directory->parent;
		bd_directory_free(directory);
	}
	bd_inode_set_destroy(&tree->ancestors);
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

int bd_tree_run(struct bd_tree *tree)
{
	int error = bd_lane_run(tree->lane);

	if (!error)
		error = settle_retired(tree);
	/* After an error the ops stay, for drop_batch(). */
	if (!error)
		batchdev_clear(tree->lane->batch);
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

int bd_tree_mark_ancestor(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;
	const int added = bd_inode_set_add(&tree->ancestors, directory->device, directory->inode);

	directory->is_ancestor |= added > 0;
	return added;
}
