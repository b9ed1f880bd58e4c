// SPDX-License-Identifier: MIT

#include "worker.h"

#include "tree/descriptors.h"

void bd_copier_join(struct bd_copier *copier, struct bd_executor *executor, struct bd_tree *tree,
		    unsigned int descriptors)
{
	bd_copier_init(copier, executor);
	bd_executor_obey(executor, &tree->executor->options);
	copier->progress = bd_tree_progress(tree);
	copier->error = bd_executor_open(executor, 1);
	tree->budget = bd_min(tree->budget, BD_TREE_HELD - descriptors);
}

bool bd_copier_makes_room(struct bd_copier *copier, struct bd_tree *tree, int error)
{
	const int result = bd_tree_retries(tree, copier->error ? 0 : error);

	if (result < 0)
		copier->error = result;
	return result > 0;
}

int bd_copier_go_to(struct bd_copier *copier, struct bd_tree *tree, struct bd_cursor *cursor,
		    const struct bd_directory *directory)
{
	int error;

	while (bd_copier_makes_room(copier, tree,
				    error = bd_cursor_move(copier, cursor, directory)))
		continue;
	return error;
}
