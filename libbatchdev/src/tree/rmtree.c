// SPDX-License-Identifier: MIT
/* Removing a tree. Each call names one entry of a directory that is held open. */

#include <batchdev/calls.h>
#include <stdlib.h>
#include <string.h>

#include "base/syscall.h"
#include "tree.h"

struct removal {
	/* First, so that a pointer to the tree is one to the removal. */
	struct bd_tree tree;
	batchdev_failure_handler *on_failure;
	void *context;
	int first_error;
	/* What the handler returned, which may be positive. */
	int verdict;
};

static int fail(struct bd_tree *tree, const struct bd_directory *directory, const char *name,
		int error)
{
	struct removal *removal = (struct removal *)tree;

	if (!removal->first_error)
		removal->first_error = error;
	removal->verdict =
		bd_directory_report(directory, name, error, removal->on_failure, removal->context);
	return removal->verdict ? -ECANCELED : 0;
}

static int visit(struct bd_tree *tree)
{
	const struct bd_entries *entries = tree->current->entries;
	int error = 0;

	for (size_t index = 0; !error && index < entries->count; index++) {
		const int result = entries->stats[index].error;

		if (result == -EISDIR)
			error = bd_tree_enter(tree, entries->names[index]) ? 0 : -ENOMEM;
		else if (result && result != -ENOENT)
			error = fail(tree, tree->current, entries->names[index], result);
	}
	return error;
}

static int settle(struct bd_tree *tree, struct bd_directory *directory, int result)
{
	if (!result || (result == -ENOENT && directory->depth != BD_TOP_DEPTH))
		return 0;
	return fail(tree, directory, NULL, directory->error ? directory->error : result);
}

/* Even one that could not be read is tried, as it may be empty. */
static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	const struct bd_directory *parent = directory->parent;
	const bool replaced = directory->error == -ENOTDIR && directory->depth != BD_TOP_DEPTH;

	if (parent->lost)
		return settle(tree, directory, parent->lost);

	const int op = batchdev_unlinkat(tree->batch, batchdev_int(parent->fd), directory->name,
					 replaced ? 0 : AT_REMOVEDIR);

	directory->op = op;
	return op < 0 ? op : 0;
}

static const struct bd_tree_job job = { .unlinks = true, .leave = leave, .settle = settle };

static int remove_child(struct bd_tree *tree, const char *name)
{
	return bd_tree_enter(tree, name) ? bd_tree_visit_all(tree, visit) : -ENOMEM;
}

/* The top's parent is held too, so that the last rmdir can't be led elsewhere. */
static int remove_from(struct bd_tree *tree, const char *name, int *parent_fd)
{
	struct bd_directory *base = tree->base;

	if (!strcmp(name, ".") || !strcmp(name, "..") || (!*name && base->path_length))
		return fail(tree, base, name, -EINVAL);

	const int open = batchdev_openat(tree->batch, batchdev_int(base->fd),
					 base->path_length ? base->name : ".",
					 O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
	const int error = bd_tree_run(tree);

	if (error)
		return error;
	*parent_fd = base->fd = bd_tree_result(tree, open);
	return base->fd < 0 ? fail(tree, base, name, base->fd) : remove_child(tree, name);
}

int batchdev_rmtree(int dir_fd, const char *path, batchdev_failure_handler *on_failure,
		    void *context, const struct batchdev_options *options)
{
	if (!path)
		return -EINVAL;

	/* A slash at the end would make the kernel follow a link. */
	size_t end = strlen(path);

	while (end > 1 && path[end - 1] == '/')
		end--;

	const char *slash = memrchr(path, '/', end);
	const size_t start = slash ? slash + 1 - path : 0;
	char *prefix = strndup(path, start), *name = strndup(path + start, end - start);
	struct removal removal = { .on_failure = on_failure, .context = context };
	int parent_fd = -1, error = -ENOMEM;

	if (prefix && name)
		error = bd_tree_init(&removal.tree, &job, dir_fd, prefix, options);
	if (!error)
		error = remove_from(&removal.tree, name, &parent_fd);
	bd_tree_destroy(&removal.tree);
	if (parent_fd >= 0)
		bd_syscall3(SYS_close, parent_fd, 0, 0);
	free(prefix);
	free(name);
	if (removal.verdict)
		return removal.verdict;
	return error ? error : removal.first_error;
}
