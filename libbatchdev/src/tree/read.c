// SPDX-License-Identifier: MIT
/* Reading a group of directories in two batches: their names, then a call on each name. */

#include <dirent.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "tree.h"

/* Only a read of nothing ends a directory, so each part is two reads. */
#define READS_PER_PART 2
#define READ_SIZE 16384

struct group {
	unsigned int count;
	struct bd_directory *members[BD_TREE_GROUP];
	/* Where each one's new entries begin. */
	size_t first_entry[BD_TREE_GROUP];
};

static char *read_buffer(const struct bd_tree *tree, unsigned int member, unsigned int read)
{
	return tree->dirents + (size_t)(read * BD_TREE_GROUP + member) * READ_SIZE;
}

/* With `opened`, the descriptor is the result of the op just before these. */
static void fill_reads(struct batchdev_op *ops, const struct bd_tree *tree, unsigned int member,
		       bool opened)
{
	for (unsigned int read = 0; read < READS_PER_PART; read++) {
		const unsigned int reads_left = READS_PER_PART - 1 - read;

		ops[read] = (struct batchdev_op){
			.nr = SYS_getdents64,
			.references = opened,
			.flags = BATCHDEV_OP_RETRY,
			.skip = { [BATCHDEV_JUMP_FAILED] = reads_left,
				  [BATCHDEV_JUMP_ZERO] = reads_left },
			.args = { opened ? (int)read + 1 : tree->current->fd,
				  (uintptr_t)read_buffer(tree, member, read), READ_SIZE },
		};
	}
}

static void end_reading(struct bd_directory *directory, int error)
{
	directory->error = error;
	directory->read_to_end = true;
}

static int collect_reads(struct bd_tree *tree, const struct group *group, unsigned int member,
			 int first_op)
{
	struct bd_directory *directory = group->members[member];

	for (unsigned int read = 0; read < READS_PER_PART && !directory->read_to_end; read++) {
		const int size = bd_tree_result(tree, first_op + (int)read);

		if (size <= 0)
			end_reading(directory, size);
		else if (bd_entries_add(directory->entries, read_buffer(tree, member, read), size))
			return -ENOMEM;
	}
	return 0;
}

static inline bool gets_call(bool unlinks, const char *name)
{
	return !unlinks || bd_entry_type(name) != DT_DIR;
}

static int queue_calls(struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	const struct bd_entries *entries = directory->entries;
	const bool unlinks = tree->job->unlinks;
	const struct batchdev_op pattern = {
		.nr = unlinks ? SYS_unlinkat : SYS_newfstatat,
		.flags = BATCHDEV_OP_RETRY,
		.args = { [0] = directory->fd, [3] = unlinks ? 0 : AT_SYMLINK_NOFOLLOW },
	};

	directory->op = (int)tree->batch->count;
	for (size_t index = first; index < entries->count; index++) {
		if (!gets_call(unlinks, entries->names[index]))
			continue;

		struct batchdev_op *op = bd_batch_append(tree->batch, 1);

		if (!op)
			return -ENOMEM;
		*op = pattern;
		op->args[1] = (uintptr_t)entries->names[index];
		op->args[2] = unlinks ? 0 : (uintptr_t)&entries->stats[index].status;
	}
	return 0;
}

static void collect_calls(const struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	const struct bd_entries *entries = directory->entries;
	const bool unlinks = tree->job->unlinks;
	int op = directory->op;

	for (size_t index = first; index < entries->count; index++) {
		struct batchdev_stat *stat = &entries->stats[index];

		stat->error = gets_call(unlinks, entries->names[index]) ? bd_tree_result(tree, op++)
									: -EISDIR;
		stat->reserved = 0;
		if (stat->error)
			stat->status = (struct stat){ 0 };
	}
}

static int call_on_entries(struct bd_tree *tree, const struct group *group)
{
	bool any_call = false;

	for (unsigned int member = 0; member < group->count; member++) {
		struct bd_directory *directory = group->members[member];

		if (queue_calls(tree, directory, group->first_entry[member]))
			return -ENOMEM;
		any_call |= (int)tree->batch->count > directory->op;
		if (directory->read_to_end && !directory->entries->may_hold_directories &&
		    directory->depth != BD_TOP_DEPTH)
			bd_tree_release(tree, directory);
	}

	const int error = any_call ? bd_tree_run(tree) : 0;

	for (unsigned int member = 0; !error && member < group->count; member++)
		collect_calls(tree, group->members[member], group->first_entry[member]);
	return error;
}

int bd_tree_read_more(struct bd_tree *tree)
{
	const struct group group = { 1, { tree->current }, { tree->current->entries->count } };
	const int first_op = (int)tree->batch->count;
	struct batchdev_op *ops = bd_batch_append(tree->batch, READS_PER_PART);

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
	const unsigned int share = tree->budget * BD_TREE_GROUP / BD_TREE_HELD;
	struct bd_directory *child = tree->current->first_child;

	for (unsigned int seen = 0; child && (!seen || seen < share); seen++, child = child->next) {
		if (!child->entries)
			group->members[group->count++] = child;
	}
	while (tree->held_count + group->count > tree->budget && bd_tree_evict(tree))
		;
}

static int queue_opens(struct bd_tree *tree, const struct group *group)
{
	const bool follows = tree->job->follows_top && tree->current == tree->base;

	for (unsigned int member = 0; member < group->count; member++) {
		struct bd_directory *directory = group->members[member];

		directory->op = (int)tree->batch->count;

		struct batchdev_op *ops = bd_batch_append(tree->batch, 1 + READS_PER_PART);

		if (!ops)
			return -ENOMEM;
		ops[0] = (struct batchdev_op){
			.nr = SYS_openat,
			.flags = BATCHDEV_OP_RETRY,
			.args = { tree->current->fd, (uintptr_t)directory->name,
				  BD_TREE_OPEN_FLAGS & ~(follows ? O_NOFOLLOW : 0) },
		};
		fill_reads(ops + 1, tree, member, true);
	}
	return 0;
}

static int start_entries(struct bd_directory *directory, int error)
{
	directory->entries = calloc(1, sizeof(*directory->entries));
	directory->error = error;
	directory->read_to_end = error != 0;
	return directory->entries ? 0 : -ENOMEM;
}

/* Those that found no free descriptor leave the group. Returns the first one's errno, or 0. */
static int hold_opened(struct bd_tree *tree, struct group *group)
{
	int first_shortage = 0;

	for (unsigned int member = 0; member < group->count; member++) {
		const int fd = bd_tree_result(tree, group->members[member]->op);

		if (fd >= 0) {
			bd_tree_hold(tree, group->members[member], fd);
		} else if (fd == -EMFILE || fd == -ENFILE) {
			group->members[member] = NULL;
			tree->budget =
				tree->held_count < tree->budget ? tree->held_count : tree->budget;
			first_shortage = member ? first_shortage : fd;
		}
	}
	return first_shortage;
}

static int collect_group(struct bd_tree *tree, struct group *group)
{
	unsigned int kept = 0;

	for (unsigned int member = 0; member < group->count; member++) {
		struct bd_directory *directory = group->members[member];

		if (!directory)
			continue;
		if (start_entries(directory,
				  directory->fd < 0 ? bd_tree_result(tree, directory->op) : 0) ||
		    collect_reads(tree, group, member, directory->op + 1))
			return -ENOMEM;
		group->members[kept++] = directory;
	}
	group->count = kept;
	return 0;
}

int bd_tree_read_group(struct bd_tree *tree)
{
	struct bd_directory *first = tree->current->first_child;
	struct group group = { 0 };

	if (tree->current->lost)
		return start_entries(first, tree->current->lost);
	if (!tree->dirents)
		tree->dirents = malloc((size_t)BD_TREE_GROUP * READS_PER_PART * READ_SIZE);
	if (!tree->dirents)
		return -ENOMEM;
	choose_group(tree, &group);

	int error = queue_opens(tree, &group);

	if (!error)
		error = bd_tree_run(tree);
	if (error)
		return error;

	const int shortage = hold_opened(tree, &group);

	error = collect_group(tree, &group);
	if (!error)
		error = call_on_entries(tree, &group);
	/* If a descriptor can be spared, the first child stays unread, and is tried again. */
	if (!error && shortage && !tree->batch->count && !bd_tree_evict(tree))
		error = start_entries(first, shortage);
	return error;
}
