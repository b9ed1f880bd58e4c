// SPDX-License-Identifier: MIT

#include "tree.h"

#include <stdlib.h>

/* Many of a tree's batches are only a few ops. */
#define OPS_PER_CHECK 1024

int bd_tree_init(struct bd_tree *tree, struct bd_traversal *traversal, struct bd_worker *worker)
{
	*tree = (struct bd_tree){
		.traversal = traversal,
		.job = &traversal->job,
		.worker = worker,
		.executor = &worker->executor,
		.retired_end = &tree->retired,
		.budget = BD_TREE_HELD,
		.dirents = malloc((size_t)BD_TREE_GROUP * BD_READS_PER_PART * BD_READ_SIZE),
	};
	tree->executor->ops_per_check = OPS_PER_CHECK;
	return tree->dirents ? bd_executor_open(tree->executor, 1) : -ENOMEM;
}

/* The batch was given up, or never ran: close what it opened, and what it had yet to close. */
static void drop_batch(struct bd_executor *executor)
{
	const struct batchdev_batch *batch = executor->batch;

	for (uint32_t index = 0; index < batch->count; index++) {
		const struct batchdev_op *op = &batch->ops[index];
		const int64_t result = batchdev_get_result(batch, (int)index);

		if (op->nr == SYS_openat && result >= 0)
			bd_close((int)result);
		else if (op->nr == SYS_close && result == BATCHDEV_NOT_RUN)
			bd_close((int)op->args[0]);
	}
	bd_executor_close(executor);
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
	if (tree->holder.has_begun)
		bd_holder_step(&tree->holder, true);
	else if (is_active)
		bd_holder_begin(&tree->holder);
	if (!is_active)
		bd_holder_end(&tree->holder);
}

void bd_tree_destroy(struct bd_tree *tree)
{
	if (tree->executor && tree->executor->batch)
		drop_batch(tree->executor);
	if (tree->state)
		tree->job->free_state(tree->state);
	while (tree->held_count)
		bd_close(tree->held[--tree->held_count]->fd);
	bd_tree_set_active(tree, false);
	while (tree->retired)
		bd_directory_free(take_retired(tree));
	while (tree->current) {
		struct bd_directory *directory = tree->current;

		tree->current =
			directory == tree->base ? NULL : bd_directory_ref(directory->parent);
		bd_directory_drop(directory);
	}
	bd_inode_set_destroy(&tree->ancestors);
	free(tree->dirents);
	*tree = (struct bd_tree){ 0 };
}

static int complete_retired(struct bd_tree *tree)
{
	int error = 0;

	while (tree->retired && !error) {
		struct bd_directory *directory = take_retired(tree);

		if (directory->op != BD_NO_OP)
			error = tree->job->complete(tree, directory,
						    bd_tree_result(tree, directory->op));
		bd_directory_free(directory);
	}
	return error;
}

int bd_tree_run(struct bd_tree *tree)
{
	int error = bd_executor_run(tree->executor);

	if (!error)
		error = complete_retired(tree);
	/* After an error the ops stay, for drop_batch(). */
	if (!error)
		batchdev_clear(tree->executor->batch);
	return error;
}

int bd_tree_refuse_cycle(struct bd_tree *tree, struct bd_directory *directory)
{
	if (bd_inode_set_has(&tree->ancestors, directory->device, directory->inode))
		bd_directory_refuse(directory, -ELOOP);
	return 0;
}
