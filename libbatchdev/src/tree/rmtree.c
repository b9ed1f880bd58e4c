// SPDX-License-Identifier: MIT
/* Removing a tree. Each call names one entry of a directory that is held open. */

#include "rmtree.h"

#include <dirent.h>
#include <stdlib.h>

#include "descriptors.h"
#include "read.h"
#include "traversal.h"

/* A pass misses at most every other entry, so only someone who adds files can need more. */
#define MOST_PASSES 64

/* A thread's: how often it has read the current directory, and what happened this time. */
struct pass {
	unsigned int number;
	bool has_shrunk, has_failures, is_last;
};

static bool has_flag(const struct bd_tree *tree, unsigned int flag)
{
	return *(const unsigned int *)tree->job->context & flag;
}

static int announce(struct bd_tree *tree, struct bd_directory *directory, const char *name)
{
	const int error = bd_tree_calls_on(tree, name)
				  ? bd_tree_report(tree, directory, name, 0, BD_STEP_UNLINK)
				  : 0;

	return error ? error : 1;
}

/*
 * On some file systems, removing entries moves the rest to offsets that were read already.
 * So a directory that was not read whole beforehand is read again until nothing goes, and
 * only its last pass tells of failures.
 */
static int end_pass(struct bd_tree *tree, struct pass *pass)
{
	const struct pass ended = *pass;

	*pass = (struct pass){ 0 };
	if (!tree->current->is_in_parts || ended.is_last || tree->current->error ||
	    !(ended.has_shrunk || ended.has_failures))
		return 0;
	pass->number = ended.number + 1;
	pass->is_last = !ended.has_shrunk || pass->number == MOST_PASSES;
	return bd_tree_rewind(tree);
}

static int visit(struct bd_tree *tree)
{
	if (!tree->state && !(tree->state = calloc(1, sizeof(struct pass))))
		return -ENOMEM;

	struct pass *pass = tree->state;
	struct bd_directory *directory = tree->current;
	const struct bd_entries *entries = directory->entries;
	size_t removed = 0;
	int error = 0;

	for (size_t index = 0; !error && index < entries->count; index++) {
		const char *name = entries->names[index];
		const int result =
			bd_tree_calls_on(tree, name) ? entries->stats[index].error : -EISDIR;

		removed += !result;
		if (!result || result == -ENOENT)
			pass->has_shrunk = true;
		else if (result == -EISDIR)
			error = bd_tree_enter(tree, name) ? 0 : -ENOMEM;
		else if (!directory->is_in_parts || pass->is_last)
			error = bd_tree_report(tree, directory, name, result, BD_STEP_UNLINK);
		else
			pass->has_failures = true;
	}
	bd_progress_add(bd_tree_progress(tree), removed, 0);
	return error || !directory->read_to_end ? error : end_pass(tree, pass);
}

static int complete(struct bd_tree *tree, struct bd_directory *directory, int result)
{
	bd_progress_add(bd_tree_progress(tree), !result, 0);
	/* Someone else was quicker, unless this is a top that was never there. */
	if (!result ||
	    (result == -ENOENT && (directory->depth != BD_TOP_DEPTH || directory->was_opened)))
		return 0;
	if (!directory->error)
		return bd_tree_report(tree, directory, NULL, result, BD_STEP_RMDIR);
	return bd_tree_report(tree, directory, NULL, directory->error,
			      directory->was_opened ? BD_STEP_LIST : BD_STEP_OPEN);
}

/* Even one that could not be read is tried, as it may be empty. */
static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	const struct bd_directory *parent = directory->parent;
	const bool replaced = directory->error == -ENOTDIR && directory->depth != BD_TOP_DEPTH;

	if (__atomic_load_n(&directory->has_excluded, __ATOMIC_RELAXED))
		return complete(tree, directory, directory->error);
	if (parent->lost)
		return complete(tree, directory, parent->lost);

	const int error = has_flag(tree, BD_RMTREE_ANNOUNCES)
				  ? bd_tree_report(tree, directory, NULL, 0,
						   replaced ? BD_STEP_UNLINK : BD_STEP_RMDIR)
				  : 0;
	struct batchdev_op *op = error ? NULL : bd_batch_append(tree->executor->batch, 1);

	if (!op)
		return error ? error : -ENOMEM;
	*op = BD_CALL(unlinkat, parent->fd, (uintptr_t)bd_tree_name(tree, directory),
		      replaced ? 0 : AT_REMOVEDIR);
	directory->op = (int)(op - tree->executor->batch->ops);
	return has_flag(tree, BD_RMTREE_MENDS) ? bd_tree_run(tree) : 0;
}

/* The top's parent is held too, so that the last rmdir can't be led elsewhere. */
static int start(struct bd_tree *tree)
{
	struct bd_origin *origin = &tree->traversal->origin;
	const char *path = tree->traversal->options.top;
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	if (!strcmp(name, ".") || !strcmp(name, "..") || (slash && !*name))
		return bd_tree_report(tree, tree->base, path, -EINVAL, BD_STEP_RMDIR);

	char *parent = slash ? strndup(path, name - path) : strdup(".");
	const struct batchdev_op open =
		BD_CALL(openat, origin->fd, (uintptr_t)parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd;
	const int error = parent ? bd_tree_call(tree, open, &fd) : -ENOMEM;

	free(parent);
	if (error || fd < 0)
		return error ? error : bd_tree_report(tree, tree->base, path, fd, BD_STEP_OPEN);
	*origin = (struct bd_origin){ .fd = fd, .owns_fd = true, .name = name };
	tree->base->fd = fd;
	return bd_tree_enter(tree, path) ? 0 : -ENOMEM;
}

int bd_rmtree(int dir_fd, const char *path, const struct batchdev_filter *filter,
	      batchdev_failure_handler *on_failure, void *context, unsigned int flags, int *step,
	      const struct batchdev_options *options)
{
	const struct bd_tree_job job = {
		.start = start,
		.select = flags & BD_RMTREE_ANNOUNCES ? announce : NULL,
		.visit = visit,
		.leave = leave,
		.complete = complete,
		.free_state = free,
		.context = &flags,
		.called_types = ~(1U << DT_DIR),
		.unlinks = true,
		.identifies = filter && (filter->flags & BATCHDEV_WALK_ONE_FILE_SYSTEM),
	};
	char *top = path ? strdup(path) : NULL;

	if (!top)
		return path ? -ENOMEM : -EINVAL;
	/* A slash at the end would make the kernel follow a link. */
	for (size_t end = strlen(top); end > 1 && top[end - 1] == '/';)
		top[--end] = '\0';

	const int result =
		bd_traverse(&job, &(struct bd_tree_options){ dir_fd, top, filter, on_failure,
							     context, step, .run = options });

	free(top);
	return result;
}

int batchdev_rmtree(int dir_fd, const char *path, const struct batchdev_filter *filter,
		    batchdev_failure_handler *on_failure, void *context,
		    const struct batchdev_options *options)
{
	return bd_rmtree(dir_fd, path, filter, on_failure, context, 0, NULL, options);
}
