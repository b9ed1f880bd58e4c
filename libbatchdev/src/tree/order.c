// SPDX-License-Identifier: MIT

#include "order.h"

#include "descriptors.h"
#include "read.h"

static bool must_be_regained(const struct bd_directory *directory)
{
	return directory->fd < 0 && directory->parent && !directory->lost;
}

/*
 * Other threads are still below the current directory, and the last of them will adopt it. Returns
 * 1, or 0 if that is this thread after all. What is queued for its children must have run first.
 */
static int abandon(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current, *parent = directory->parent;

	if (tree->job->leave && parent->parent && parent->fd >= 0)
		bd_tree_identify(tree, parent);

	const int error = bd_tree_run(tree);

	if (error)
		return error;
	bd_directory_ref(parent);
	if (!bd_directory_unref(directory)) {
		tree->current = parent;
		return 1;
	}
	bd_directory_ref(directory);
	bd_directory_unref(parent);
	return 0;
}

static int go_up(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;

	bd_tree_release(tree, directory);
	if (directory->is_ancestor)
		bd_inode_set_remove(&tree->ancestors, directory->device, directory->inode);

	const int abandoned = bd_directory_is_shared(directory) ? abandon(tree) : 0;

	if (abandoned)
		return abandoned < 0 ? abandoned : 0;
	tree->current = directory->parent;
	directory->next = NULL;
	directory->op = BD_NO_OP;
	*tree->retired_end = directory;
	tree->retired_end = &directory->next;
	return tree->job->leave ? tree->job->leave(tree, directory) : 0;
}

static int go_down(struct bd_tree *tree)
{
	struct bd_directory *child = tree->current->first_child;
	const int added = child->is_identified
				  ? bd_inode_set_add(&tree->ancestors, child->device, child->inode)
				  : 0;

	child->is_ancestor = added > 0;
	tree->current->first_child = child->next;
	tree->current = child;
	return added < 0 ? added : 1;
}

static int next_directory(struct bd_tree *tree)
{
	int result = 0;

	bd_directory_drop_entries(tree->current);
	while (!result) {
		struct bd_directory *current = tree->current;
		const struct bd_directory *child = current->first_child;
		struct bd_directory *needed = child ? current : current->parent;

		if (child && child->entries)
			result = go_down(tree);
		else if (!child && current == tree->base)
			return tree->executor->batch->count ? bd_tree_run(tree) : 0;
		else if (must_be_regained(needed))
			result = bd_tree_regain(tree, needed);
		else
			result = child ? bd_tree_read_group(tree) : go_up(tree);
	}
	return result;
}

int bd_tree_next(struct bd_tree *tree)
{
	int result;

	bd_tree_set_active(tree, true);
	if (tree->current->entries && !tree->current->read_to_end) {
		bd_entries_clear(tree->current->entries);
		result = bd_tree_read_more(tree);
		return result ? result : 1;
	}
	result = next_directory(tree);
	bd_tree_end_turn(tree);
	while (result > 0 && tree->job->reads_whole && !tree->current->read_to_end) {
		const int error = bd_tree_read_more(tree);

		result = error ? error : 1;
	}
	return result;
}
