// SPDX-License-Identifier: MIT
/*
 * Removing a tree. Each call names one entry of a directory that is held open.
 *
 * Threads only go ahead: they remove what they can below the top, and say nothing of
 * the rest. The calling thread then finds that, so failures are those of one thread.
 */

#include "rmtree.h"

#include <dirent.h>
#include <stdlib.h>

#include "order.h"
#include "read.h"
#include "share.h"

/* A pass misses at most every other entry, so only someone who adds files can need more. */
#define MOST_PASSES 64

struct removal {
	unsigned int flags;
	bd_removal_observer *observer;
	void *context;
	/* Until the threads have had their turn. */
	uint64_t threads;
	int first_error;
	/* What the observer returned, which may be positive. */
	int verdict;
};

/* The threads' job has no removal. */
static int tell(struct bd_tree *tree, const struct bd_directory *directory, const char *name,
		int error, enum bd_removal_step step)
{
	struct removal *removal = tree->job->context;

	if (!removal)
		return 0;
	if (!removal->first_error)
		removal->first_error = error;
	if (!removal->observer)
		return 0;

	char *path = bd_directory_path(directory, name);

	removal->verdict = path ? removal->observer(removal->context, path, error, step) : -ENOMEM;
	free(path);
	return removal->verdict ? -ECANCELED : 0;
}

static bool has_flag(const struct bd_tree *tree, unsigned int flag)
{
	const struct removal *removal = tree->job->context;

	return removal && (removal->flags & flag);
}

static int announce(struct bd_tree *tree, struct bd_directory *directory, const char *name)
{
	const int error =
		bd_tree_calls_on(tree, name) ? tell(tree, directory, name, 0, BD_STEP_UNLINK) : 0;

	return error ? error : 1;
}

/*
 * On some file systems, removing entries moves the rest to offsets that were read already.
 * So a directory that was not read whole beforehand is read again until nothing goes, and
 * only its last pass tells of failures.
 */
static int end_pass(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;

	if (directory->error || !(directory->has_shrunk || directory->has_failures))
		return 0;
	directory->is_last_pass = !directory->has_shrunk || ++directory->passes == MOST_PASSES;
	directory->has_shrunk = directory->has_failures = false;
	return bd_tree_rewind(tree);
}

static int visit(struct bd_tree *tree)
{
	struct bd_directory *directory = tree->current;
	const struct bd_entries *entries = directory->entries;
	const bool is_last_pass = !directory->is_in_parts || directory->is_last_pass;
	int error = 0;

	for (size_t index = 0; !error && index < entries->count; index++) {
		const char *name = entries->names[index];
		const int result =
			bd_tree_calls_on(tree, name) ? entries->stats[index].error : -EISDIR;

		if (!result || result == -ENOENT)
			directory->has_shrunk = true;
		else if (result == -EISDIR)
			error = bd_tree_enter(tree, name) ? 0 : -ENOMEM;
		else if (is_last_pass)
			error = tell(tree, directory, name, result, BD_STEP_UNLINK);
		else
			directory->has_failures = true;
	}
	return error || is_last_pass || !directory->read_to_end ? error : end_pass(tree);
}

static int go_ahead(const struct bd_tree *outer, uint64_t threads)
{
	struct bd_tree_job job = *outer->job;
	struct batchdev_options options = outer->lane->options;
	struct bd_traversal traversal = { 0 };
	struct bd_tree *tree = &traversal.tree;

	job.visit = visit;
	job.context = NULL;
	options.threads = threads;

	int error = bd_traversal_init(&traversal, &job, &options, 1);

	if (!error)
		error = bd_tree_start(tree, outer->current->fd, "");
	if (!error) {
		tree->base->depth = BD_TOP_DEPTH;
		tree->device = outer->device;
		error = bd_tree_enter(tree, ".") ? 0 : -ENOMEM;
	}
	return bd_traversal_run(&traversal, error);
}

static int visit_in_caller(struct bd_tree *tree)
{
	struct removal *removal = tree->job->context;
	struct bd_directory *directory = tree->current;
	int error = 0;

	if (removal->threads > 1 && directory->depth == BD_TOP_DEPTH && !directory->error &&
	    directory->entries->may_hold_directories) {
		bd_tree_set_active(tree, false);
		error = go_ahead(tree, removal->threads);
		removal->threads = 1;
		directory->is_in_parts = directory->has_shrunk = true;
	}
	return error ? error : visit(tree);
}

static int settle(struct bd_tree *tree, struct bd_directory *directory, int result)
{
	/* Someone else was quicker, unless this is a top that was never there. */
	if (!result ||
	    (result == -ENOENT && (directory->depth != BD_TOP_DEPTH || directory->was_opened)))
		return 0;
	if (!directory->error)
		return tell(tree, directory, NULL, result, BD_STEP_RMDIR);
	return tell(tree, directory, NULL, directory->error,
		    directory->was_opened ? BD_STEP_LIST : BD_STEP_OPEN);
}

/* Even one that could not be read is tried, as it may be empty. */
static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	const struct bd_directory *parent = directory->parent;
	const bool replaced = directory->error == -ENOTDIR && directory->depth != BD_TOP_DEPTH;

	if (parent->lost)
		return settle(tree, directory, parent->lost);
	if (has_flag(tree, BD_RMTREE_ANNOUNCES) &&
	    tell(tree, directory, NULL, 0, replaced ? BD_STEP_UNLINK : BD_STEP_RMDIR))
		return -ECANCELED;

	struct batchdev_op *op = bd_batch_append(tree->lane->batch, 1);

	if (!op)
		return -ENOMEM;
	*op = BD_CALL(unlinkat, parent->fd, (uintptr_t)directory->name,
		      replaced ? 0 : AT_REMOVEDIR);
	directory->op = (int)(op - tree->lane->batch->ops);
	return has_flag(tree, BD_RMTREE_MENDS) ? bd_tree_run(tree) : 0;
}

/* The top's parent is held too, so that the last rmdir can't be led elsewhere. */
static int remove_from(struct bd_tree *tree, const char *name, int *parent_fd)
{
	struct bd_directory *base = tree->base;

	if (!strcmp(name, ".") || !strcmp(name, "..") || (!*name && base->path_length))
		return tell(tree, base, name, -EINVAL, BD_STEP_RMDIR);
	bd_lane_add(tree->lane,
		    BD_CALL(openat, base->fd, (uintptr_t)(base->path_length ? base->name : "."),
			    O_PATH | O_DIRECTORY | O_CLOEXEC));

	int result = bd_tree_run(tree);

	if (result)
		return result;
	*parent_fd = base->fd = bd_tree_result(tree, 0);
	if (base->fd < 0)
		return tell(tree, base, name, base->fd, BD_STEP_OPEN);
	result = bd_tree_enter(tree, name) ? 1 : -ENOMEM;
	while (result > 0)
		result = bd_tree_visit_next(tree);
	return result;
}

static int remove_child(struct removal *removal, int dir_fd, const char *prefix, const char *name,
			const struct batchdev_options *options)
{
	const bool is_confined = removal->flags & BATCHDEV_RMTREE_ONE_FILE_SYSTEM;
	const struct bd_tree_job job = {
		.sift = removal->flags & BD_RMTREE_ANNOUNCES ? announce : NULL,
		.visit = visit_in_caller,
		.leave = leave,
		.settle = settle,
		.called_types = ~(1U << DT_DIR),
		.unlinks = true,
		.identifies = is_confined,
		.is_confined = is_confined,
		.context = removal,
	};
	struct bd_crew crew = { 0 };
	struct bd_tree tree;
	int parent_fd = -1;

	bd_crew_init(&crew, options, 1, 0);

	int error = bd_tree_init(&tree, &job, &crew.leader.lane);

	if (!error)
		error = bd_tree_start(&tree, dir_fd, prefix);
	if (!error)
		error = remove_from(&tree, name, &parent_fd);
	bd_tree_destroy(&tree);
	if (parent_fd >= 0)
		bd_close(parent_fd);
	return error;
}

int bd_rmtree(int dir_fd, const char *path, unsigned int flags, bd_removal_observer *observer,
	      void *context, const struct batchdev_options *options)
{
	struct removal removal = { .flags = flags, .observer = observer, .context = context };

	if (!path)
		return -EINVAL;
	if (options && !(flags & BD_RMTREE_ANNOUNCES))
		removal.threads = options->threads;

	/* A slash at the end would make the kernel follow a link. */
	size_t end = strlen(path);

	while (end > 1 && path[end - 1] == '/')
		end--;

	const char *slash = memrchr(path, '/', end);
	const size_t start = slash ? slash + 1 - path : 0;
	char *prefix = strndup(path, start), *name = strndup(path + start, end - start);
	const int error =
		prefix && name ? remove_child(&removal, dir_fd, prefix, name, options) : -ENOMEM;

	free(prefix);
	free(name);
	if (removal.verdict)
		return removal.verdict;
	return error ? error : removal.first_error;
}

struct handler {
	batchdev_failure_handler *on_failure;
	void *context;
};

static int pass_on(void *context, const char *path, int error, enum bd_removal_step step)
{
	const struct handler *handler = context;

	(void)step;
	return handler->on_failure(handler->context, path, error);
}

int batchdev_rmtree(int dir_fd, const char *path, batchdev_failure_handler *on_failure,
		    void *context, const struct batchdev_options *options)
{
	struct handler handler = { on_failure, context };

	return bd_rmtree(dir_fd, path, 0, on_failure ? pass_on : NULL, &handler, options);
}

int batchdev_rmtree_with(int dir_fd, const char *path, unsigned int flags,
			 batchdev_failure_handler *on_failure, void *context,
			 const struct batchdev_options *options)
{
	struct handler handler = { on_failure, context };
	struct batchdev_options own = options ? *options : (struct batchdev_options){ 0 };

	if (flags & ~BATCHDEV_RMTREE_ONE_FILE_SYSTEM)
		return -EINVAL;
	own.threads = own.threads ? own.threads : BATCHDEV_THREADS_AUTO;
	return bd_rmtree(dir_fd, path, flags, on_failure ? pass_on : NULL, &handler, &own);
}
