// SPDX-License-Identifier: MIT

#include "read.h"

#include <stdlib.h>

#include "calls.h"
#include "descriptors.h"

#define OP_FSTAT (1 + BD_READS_PER_PART)

struct group {
	unsigned int count;
	struct bd_directory *directories[BD_TREE_GROUP];
	/* Where each one's new entries begin. */
	size_t first_entry[BD_TREE_GROUP];
};

static char *read_buffer(const struct bd_tree *tree, unsigned int place, unsigned int read)
{
	return tree->dirents + (size_t)(read * BD_TREE_GROUP + place) * BD_READ_SIZE;
}

/* With `opened`, the descriptor is the result of the op just before these. */
static void fill_reads(struct batchdev_op *ops, const struct bd_tree *tree, unsigned int place,
		       bool opened)
{
	for (unsigned int read = 0; read < BD_READS_PER_PART; read++) {
		const unsigned int reads_left = BD_READS_PER_PART - 1 - read;

		ops[read] = (struct batchdev_op){
			.nr = SYS_getdents64,
			.references = opened,
			.flags = BATCHDEV_OP_RETRY,
			.skip = { [BATCHDEV_JUMP_FAILED] = reads_left,
				  [BATCHDEV_JUMP_ZERO] = reads_left },
			.args = { opened ? (int)read + 1 : tree->current->fd,
				  (uintptr_t)read_buffer(tree, place, read), BD_READ_SIZE },
		};
	}
}

static void end_reading(struct bd_directory *directory, int error)
{
	directory->error = error;
	directory->read_to_end = true;
}

static int collect_reads(struct bd_tree *tree, const struct group *group, unsigned int place,
			 int first_op)
{
	struct bd_directory *directory = group->directories[place];

	for (unsigned int read = 0; read < BD_READS_PER_PART && !directory->read_to_end; read++) {
		const int size = bd_tree_result(tree, first_op + (int)read);

		if (size <= 0)
			end_reading(directory, size);
		else if (bd_entries_add(directory->entries, read_buffer(tree, place, read), size))
			return -ENOMEM;
	}
	return 0;
}

/* A directory that has no children to open, and will not be read again, is done with. */
static bool is_spent(const struct bd_tree *tree, const struct bd_directory *directory)
{
	return directory->read_to_end && !directory->entries->may_hold_directories &&
	       !tree->job->keeps_open && !(directory->is_in_parts && tree->job->unlinks) &&
	       directory->depth != BD_TOP_DEPTH;
}

static int call_on_entries(struct bd_tree *tree, const struct group *group)
{
	const struct batchdev_batch *batch = tree->executor->batch;
	bool any_call = false;
	int error = 0;

	for (unsigned int place = 0; place < group->count; place++) {
		struct bd_directory *directory = group->directories[place];
		const uint32_t queued = batch->count;

		if (!directory->entries)
			continue;
		directory->is_in_parts |= !directory->read_to_end;
		error = bd_calls_queue(tree, directory, group->first_entry[place]);
		if (error)
			return error;
		any_call |= batch->count > queued;
		if (is_spent(tree, directory))
			bd_tree_release(tree, directory);
	}
	if (any_call)
		error = bd_tree_run(tree);
	for (unsigned int place = 0; !error && place < group->count; place++) {
		if (group->directories[place]->entries)
			bd_calls_collect(tree, group->directories[place],
					 group->first_entry[place]);
	}
	return error;
}

int bd_tree_rewind(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;
	struct batchdev_op *op = bd_batch_append(tree->executor->batch, 1);

	if (!op)
		return -ENOMEM;
	*op = BD_CALL(lseek, directory->fd, 0, SEEK_SET);
	directory->read_to_end = false;
	bd_directory_drop_children(directory);
	return 0;
}

int bd_tree_read_more(struct bd_tree *tree)
{
	const struct group group = { 1, { tree->current }, { tree->current->entries->count } };
	const int first_op = (int)tree->executor->batch->count;
	struct batchdev_op *ops = bd_batch_append(tree->executor->batch, BD_READS_PER_PART);

	if (!ops)
		return -ENOMEM;
	fill_reads(ops, tree, 0, false);

	int error = bd_tree_run(tree);

	if (!error)
		error = collect_reads(tree, &group, 0, first_op);
	return error ? error : call_on_entries(tree, &group);
}

/* Take the unread among the next few children, and make room for their descriptors. */
static void choose_group(struct bd_tree *tree, struct group *group)
{
	const unsigned int share =
		tree->job->reads_singly || (tree->job->is_ordered && tree->job->is_pulled)
			? 1
			: tree->budget * BD_TREE_GROUP / BD_TREE_HELD;
	struct bd_directory *child = tree->current->first_child;

	for (unsigned int seen = 0; child && (!seen || seen < share); seen++, child = child->next) {
		if (!child->entries)
			group->directories[group->count++] = child;
	}
	while (tree->held_count + group->count > tree->budget && bd_tree_evict(tree))
		;
}

static bool identifies(const struct bd_tree *tree, const struct bd_directory *directory)
{
	return tree->job->identifies ||
	       (tree->traversal->filter.one_file_system && directory->depth == BD_TOP_DEPTH);
}

/* Each one's ops are the open, the reads, and maybe an fstat. */
static int queue_opens(struct bd_tree *tree, const struct group *group)
{
	for (unsigned int place = 0; place < group->count; place++) {
		struct bd_directory *directory = group->directories[place];
		const bool has_fstat = identifies(tree, directory);

		if (has_fstat && !directory->identity &&
		    !(directory->identity = calloc(1, sizeof(*directory->identity))))
			return -ENOMEM;
		directory->op = (int)tree->executor->batch->count;

		struct batchdev_op *ops =
			bd_batch_append(tree->executor->batch, OP_FSTAT + has_fstat);

		if (!ops)
			return -ENOMEM;
		ops[0] =
			BD_CALL(openat, tree->current->fd, (uintptr_t)bd_tree_name(tree, directory),
				bd_tree_open_flags(directory));
		fill_reads(ops + 1, tree, place, true);
		if (has_fstat) {
			ops[OP_FSTAT] = BD_CALL(fstat, OP_FSTAT, (uintptr_t)directory->identity);
			ops[OP_FSTAT].references = 1;
		}
	}
	return 0;
}

/* Why the directory's entries are not to be had, or 0. */
static int refusal_of(struct bd_tree *tree, struct bd_directory *directory)
{
	if (directory->fd < 0)
		return bd_tree_result(tree, directory->op);
	if (!identifies(tree, directory))
		return 0;
	if (bd_tree_result(tree, directory->op + OP_FSTAT))
		return bd_tree_result(tree, directory->op + OP_FSTAT);
	directory->device = directory->identity->st_dev;
	directory->inode = directory->identity->st_ino;
	directory->is_identified = true;
	if (directory->depth == BD_TOP_DEPTH)
		tree->traversal->device = directory->device;
	return bd_tree_is_foreign(tree, directory->identity) ? -EXDEV : 0;
}

static int start_entries(struct bd_directory *directory, int error)
{
	directory->entries = calloc(1, sizeof(*directory->entries));
	directory->error = error;
	directory->read_to_end = error != 0;
	return directory->entries ? 0 : -ENOMEM;
}

/* Each descriptor is held, even after an error. One that found none free is left unread. */
static int collect_group(struct bd_tree *tree, const struct group *group)
{
	int error = 0;

	for (unsigned int place = 0; place < group->count; place++) {
		struct bd_directory *directory = group->directories[place];
		const int fd = bd_tree_result(tree, directory->op);

		if (fd >= 0)
			bd_tree_hold(tree, directory, fd);
		if (bd_is_shortage(fd))
			tree->budget = bd_min(tree->budget, tree->held_count);
		else if (!error && !(error = start_entries(directory, refusal_of(tree, directory))))
			error = collect_reads(tree, group, place, directory->op + 1);
	}
	return error;
}

/* A directory whose rules can't be read is not listed, as they might leave out any entry. */
static int enter_filter(struct bd_tree *tree, struct bd_directory *directory)
{
	const char *top = directory->depth == BD_TOP_DEPTH ? bd_tree_name(tree, directory) : NULL;
	int error, retries;

	do {
		error = bd_filter_enter(&tree->traversal->filter, directory, top);
		if (error == -EINTR)
			retries = bd_executor_is_abandoned(tree->executor, true) ? -ECANCELED : 1;
		else
			retries = bd_is_shortage(error) ? bd_tree_make_room(tree, false) : 0;
	} while (retries > 0);
	if (error)
		bd_directory_refuse(directory, error);
	return error == -ENOMEM ? error : retries;
}

/* To get a descriptor, the hook may close others of the group, which are then unread again. */
static int enter_group(struct bd_tree *tree, const struct group *group)
{
	int error = 0;

	for (unsigned int place = 0; !error && place < group->count; place++) {
		struct bd_directory *directory = group->directories[place];

		tree->entering = directory;
		if (directory->entries && !directory->error && tree->job->enter)
			error = tree->job->enter(tree, directory);
		/* One whose listing failed part-way still has entries to filter. */
		if (!error && directory->entries && tree->traversal->filter.selection &&
		    (!directory->error || directory->entries->count))
			error = enter_filter(tree, directory);
	}
	tree->entering = NULL;
	return error;
}

int bd_tree_read_group(struct bd_tree *tree)
{
	struct bd_directory *first = tree->current->first_child;
	struct group group = { 0 };

	if (tree->current->lost)
		return start_entries(first, tree->current->lost);
	choose_group(tree, &group);

	int error = queue_opens(tree, &group);

	if (!error)
		error = bd_tree_run(tree);
	if (error)
		return error;

	const int opened = bd_tree_result(tree, first->op);

	error = collect_group(tree, &group);
	if (!error && (tree->job->enter || tree->traversal->filter.selection))
		error = enter_group(tree, &group);
	if (!error)
		error = call_on_entries(tree, &group);
	if (error || !bd_is_shortage(opened))
		return error;

	/* If a descriptor can be had, the first child stays unread, and is tried again. */
	const int retries = bd_tree_make_room(tree, true);

	return retries > 0 ? 0 : retries ? retries : start_entries(first, opened);
}
