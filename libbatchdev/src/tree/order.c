// SPDX-License-Identifier: MIT

#include "order.h"

#include "descriptors.h"
#include "read.h"

static bool must_be_regained(const struct bd_directory *directory)
{
	return directory->fd < 0 && directory->parent && !directory->lost;
}

static int leave(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;

	bd_tree_release(tree, directory);
	if (directory->is_ancestor)
		bd_inode_set_remove(&tree->ancestors, directory->device, directory->inode);
	tree->current = directory->parent;
	tree->current->active_child = NULL;
	directory->next = NULL;
	directory->op = BD_NO_OP;
	*tree->retired_end = directory;
	tree->retired_end = &directory->next;
	return tree->job->leave ? tree->job->leave(tree, directory) : 0;
}

static int next_if_ready(struct bd_tree *tree)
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

static int advance(struct bd_tree *tree)
{
	int result;

	while (!(result = next_if_ready(tree))) {
		struct bd_directory *current = tree->current;

		if (current->first_child)
			result = must_be_regained(current) ? bd_tree_regain(tree, current)
							   : bd_tree_read_group(tree);
		else if (current != tree->base)
			result = bd_tree_regain(tree, current->parent);
		else
			return tree->lane->batch->count ? bd_tree_run(tree) : 0;
		if (result)
			break;
	}
	return result;
}

int bd_tree_next(struct bd_tree *tree)
{
	bd_tree_set_active(tree, true);

	const int result = advance(tree);

	bd_tree_end_turn(tree);
	return result;
}

static int read_next_part(struct bd_tree *tree)
{
	bd_entries_clear(tree->current->entries);

	const int error = bd_tree_read_more(tree);

	return error ? error : 1;
}

int bd_tree_visit_next(struct bd_tree *tree)
{
	const struct bd_directory *current = tree->current;
	const int result = current->entries && !current->read_to_end ? read_next_part(tree)
								     : bd_tree_next(tree);
	const int error = result > 0 ? tree->job->visit(tree) : 0;

	return error ? error : result;
}
