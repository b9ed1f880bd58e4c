// SPDX-License-Identifier: MIT
/*
 * Copying a tree. The visit of a directory makes all of its entries, those that are directories
 * empty. Nothing changes it after that, so it gets its mode and times at once.
 */

#include "copytree.h"

#include <dirent.h>
#include <stdlib.h>

#include "cursor.h"
#include "directory.h"
#include "links.h"
#include "top.h"
#include "tree/traversal.h"
#include "worker.h"

#define ALL_FLAGS                                                                                \
	(BATCHDEV_COPYTREE_SYMLINKS | BATCHDEV_COPYTREE_DIRS_EXIST_OK | BATCHDEV_COPYTREE_LINK | \
	 BATCHDEV_COPYTREE_SKIP_DANGLING)
/* The copy's top, the cursor, and a file with its copy. */
#define OWN_DESCRIPTORS 4
/* Looking through more of the trail for each directory would take quadratic time. */
#define MOST_COMPARED 64

struct copy {
	unsigned int flags;
	bd_name_chooser *ignore;
	struct bd_top top;
	int top_fd;
};

/* A directory's state. */
struct twin {
	bool is_new;
	/* Its mode would shut its owner out, and so is set after its children. */
	bool mode_waits;
	mode_t mode;
};

/* A thread's state. It has an executor of its own, as the tree's holds ops that wait. */
struct worker {
	struct copy *copy;
	struct bd_executor executor;
	struct bd_cursor cursor;
	struct bd_directory_copy directory;
	/* The current directory has had a visit, and more of its parts are to come. */
	bool is_midway;
	/* Why the current directory is not being copied. */
	int refusal;
	struct bd_copier copier;
};

static struct worker *worker_of(struct bd_tree *tree)
{
	struct worker *worker = tree->state;

	if (worker || !(tree->state = worker = malloc(sizeof(*worker))))
		return worker;
	memset(worker, 0, offsetof(struct worker, copier));
	worker->copy = tree->job->context;
	worker->cursor.top_fd = worker->copy->top_fd;
	bd_copier_join(&worker->copier, &worker->executor, tree, OWN_DESCRIPTORS);
	return worker;
}

static void free_worker(void *state)
{
	struct worker *worker = state;

	bd_cursor_destroy(&worker->cursor);
	bd_executor_close(&worker->executor);
	free(worker);
}

/* Pass on the outcome for this entry, or for the directory. Non-zero ends the job. */
static int report(struct bd_tree *tree, const struct bd_directory *directory, const char *name,
		  int error)
{
	const struct worker *worker = tree->state;

	return !error || worker->copier.error ? worker->copier.error
					      : bd_tree_report(tree, directory, name, error, 0);
}

/* A link or a mount can lead either tree into the other. */
static bool trees_meet(const struct worker *worker, const struct stat *source)
{
	const struct bd_cursor *cursor = &worker->cursor;
	const struct bd_identity here = cursor->trail[cursor->depth - 1],
				 top = worker->copy->top.source;

	for (size_t level = 0; level < bd_min(cursor->depth, MOST_COMPARED); level++) {
		if (bd_is_same(cursor->trail[level], source))
			return true;
	}
	return bd_is_same(here, source) || (here.device == top.device && here.inode == top.inode);
}

static int begin_directory(struct bd_tree *tree)
{
	struct worker *worker = tree->state;
	struct bd_directory *directory = tree->current;
	const int error = bd_copier_go_to(&worker->copier, tree, &worker->cursor, directory);

	/* A mount point that the filter keeps the job out of is copied empty. */
	if (directory->error == -EXDEV)
		directory->error = 0;
	if (directory->error || error)
		return directory->error ? directory->error : error;
	if (trees_meet(worker, directory->identity))
		return -EINVAL;
	worker->directory = (struct bd_directory_copy){
		.source = { directory->fd, .status = *directory->identity },
		.copy = { worker->cursor.fd, .status = worker->cursor.status },
		.is_new = ((const struct twin *)directory->state)->is_new,
	};
	return bd_begin_directory(&worker->copier, &worker->directory);
}

static int end_directory(struct bd_tree *tree)
{
	struct worker *worker = tree->state;
	const struct bd_directory *directory = tree->current;
	struct twin *twin = directory->state;

	if (directory->error)
		return directory->error;
	worker->directory.source.fd = directory->fd;

	int error = bd_end_directory(&worker->copier, &worker->directory);

	twin->mode = worker->directory.copy.status.st_mode & BD_MODE_BITS;
	twin->mode_waits = (~twin->mode & BD_PASSABLE) && directory->first_child;
	if (twin->mode_waits) {
		const int reopened =
			BD_DO(&worker->copier, fchmod, worker->cursor.fd, twin->mode | BD_PASSABLE);

		error = error ? error : reopened;
	}
	return error;
}

static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	const struct twin *twin = directory->state;
	struct worker *worker = tree->state;

	if (!twin->mode_waits)
		return 0;

	const int error = bd_copier_go_to(&worker->copier, tree, &worker->cursor, directory);

	return report(tree, directory, NULL,
		      error ? error
			    : BD_DO(&worker->copier, fchmod, worker->cursor.fd, twin->mode));
}

static int make_directory(struct bd_tree *tree, const struct bd_entry *entry)
{
	struct worker *worker = tree->state;
	struct stat old;
	int error = bd_make_directory(&worker->copier, entry->from, entry->to);
	const bool is_new = !error;

	if (error == -EEXIST &&
	    !bd_copier_stat(&worker->copier, entry->to, &old, AT_SYMLINK_NOFOLLOW) &&
	    S_ISDIR(old.st_mode) && (worker->copy->flags & BATCHDEV_COPYTREE_DIRS_EXIST_OK))
		error = 0;
	if (error)
		return error;

	struct bd_directory *child = bd_tree_enter(tree, entry->from.path);

	if (bd_directory_copy_state(child, &(struct twin){ .is_new = is_new }, sizeof(struct twin)))
		return worker->copier.error = -ENOMEM;
	child->follows = entry->follows;
	return 0;
}

/* Learn the type of what a link leads to, and refuse a directory that would never end. */
static int follow(struct bd_tree *tree, struct bd_place link, unsigned int *type)
{
	struct worker *worker = tree->state;
	struct stat status;
	int result = bd_copier_stat(&worker->copier, link, &status, 0);

	*type = IFTODT(status.st_mode);
	if (result || *type != DT_DIR)
		return result;
	if (bd_inode_set_has(&tree->ancestors, status.st_dev, status.st_ino))
		return -ELOOP;
	result = bd_is_within(&worker->copier, link, worker->cursor.trail[0]);
	return result > 0 ? -EINVAL : result;
}

/* Only the null device can be copied. */
static int copy_special(struct bd_copier *copier, const struct bd_entry *entry)
{
	struct stat status;
	int error = bd_copier_stat(copier, entry->from, &status, 0);

	if (!error)
		error = bd_refusal_to_read(&status);
	return error ? error : bd_copy_file(copier, entry);
}

static int copy_entry(struct bd_tree *tree, const char *name, const struct batchdev_stat *stat)
{
	struct worker *worker = tree->state;
	const unsigned int flags = worker->copy->flags;
	struct bd_entry entry = { .from = { tree->current->fd, name },
				  .to = { worker->cursor.fd, name } };
	unsigned int type = bd_entry_type(name);
	int error = 0;

	if (bd_tree_calls_on(tree, name)) {
		error = stat->error;
		type = IFTODT(stat->status.st_mode);
	}
	entry.follows = type == DT_LNK && !(flags & BATCHDEV_COPYTREE_SYMLINKS);
	if (entry.follows)
		error = follow(tree, entry.from, &type);
	if (entry.follows && type == DT_UNKNOWN && (flags & BATCHDEV_COPYTREE_SKIP_DANGLING) &&
	    (error == -ENOENT || error == -ENOTDIR || error == -ELOOP))
		return 0;
	if (error)
		return error;
	switch (type) {
	case DT_DIR:
		return make_directory(tree, &entry);
	case DT_LNK:
		return bd_copy_symlink(&worker->copier, &entry);
	case DT_REG:
		return flags & BATCHDEV_COPYTREE_LINK ? bd_link_or_copy(&worker->copier, &entry)
						      : bd_copy_file(&worker->copier, &entry);
	default:
		return copy_special(&worker->copier, &entry);
	}
}

static int ask_to_ignore(void *argument)
{
	const struct bd_tree *tree = argument;
	const struct copy *copy = tree->job->context;
	const struct bd_entries *entries = tree->current->entries;
	char *path = bd_directory_path(tree->current, NULL);
	const int error = path ? copy->ignore(tree->traversal->options.context, path,
					      entries->names, entries->count)
			       : -ENOMEM;

	free(path);
	return error;
}

static int copy_entries(struct bd_tree *tree)
{
	struct worker *worker = tree->state;
	const struct copy *copy = tree->job->context;
	const struct bd_entries *entries = tree->current->entries;
	int error = copy->ignore ? bd_tree_ask_caller(tree, ask_to_ignore, tree) : 0;

	for (size_t index = 0; !error && index < entries->count; index++) {
		const char *name = entries->names[index];

		while (name &&
		       bd_copier_makes_room(&worker->copier, tree,
					    error = copy_entry(tree, name, &entries->stats[index])))
			continue;
		bd_progress_add(worker->copier.progress, name && !error, 0);
		error = report(tree, tree->current, name, error);
		/* Workers may be waiting to call the program back. */
		if (!error)
			error = bd_group_attend(tree->worker);
	}
	return error;
}

static int visit(struct bd_tree *tree)
{
	struct worker *worker = worker_of(tree);

	if (!worker)
		return -ENOMEM;
	if (!worker->is_midway)
		worker->refusal = begin_directory(tree);
	worker->is_midway = !tree->current->read_to_end;

	const int error = worker->refusal ? worker->copier.error : copy_entries(tree);

	if (error || worker->is_midway)
		return error;
	return report(tree, tree->current, NULL,
		      worker->refusal ? worker->refusal : end_directory(tree));
}

static int start(struct bd_tree *tree)
{
	struct copy *copy = tree->job->context;
	struct worker *worker = worker_of(tree);

	if (!worker)
		return -ENOMEM;
	copy->top.filter = &tree->traversal->filter;
	while (bd_copier_makes_room(&worker->copier, tree,
				    copy->top_fd = bd_top_make(&worker->copier, &copy->top)))
		continue;
	worker->cursor.top_fd = copy->top_fd;
	if (copy->top_fd < 0)
		return report(tree, tree->base, copy->top.from.path, copy->top_fd);
	bd_progress_add(worker->copier.progress, 1, 0);
	return bd_directory_copy_state(bd_traversal_enter_top(tree->traversal),
				       &(struct twin){ .is_new = copy->top.is_new },
				       sizeof(struct twin));
}

int bd_copytree(int dir_fd, const char *source, const char *destination, unsigned int flags,
		const struct batchdev_filter *filter, batchdev_failure_handler *on_failure,
		void *context, bd_name_chooser *ignore, const struct batchdev_options *options)
{
	if (!destination || (flags & ~ALL_FLAGS))
		return -EINVAL;

	struct copy copy = { .flags = flags,
			     .ignore = ignore,
			     .top = { { dir_fd, source },
				      { dir_fd, destination },
				      .may_exist = flags & BATCHDEV_COPYTREE_DIRS_EXIST_OK,
				      .may_be_within = ignore },
			     .top_fd = BD_NO_FD };
	const struct bd_tree_job job = { .start = start,
					 .enter = bd_tree_refuse_cycle,
					 .visit = visit,
					 .leave = leave,
					 .free_state = free_worker,
					 .context = &copy,
					 .called_types = 1U << DT_UNKNOWN,
					 .keeps_open = true,
					 .identifies = true,
					 .reads_whole = ignore };
	const int result =
		bd_traverse(&job, &(struct bd_tree_options){ dir_fd, source, filter, on_failure,
							     context, .run = options });

	bd_close(copy.top_fd);
	return result;
}

int batchdev_copytree(int dir_fd, const char *source, const char *destination, unsigned int flags,
		      const struct batchdev_filter *filter, batchdev_failure_handler *on_failure,
		      void *context, const struct batchdev_options *options)
{
	return bd_copytree(dir_fd, source, destination, flags, filter, on_failure, context, NULL,
			   options);
}
