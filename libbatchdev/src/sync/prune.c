// SPDX-License-Identifier: MIT
/* A directory is emptied by a traversal of its own, on the thread that found it. */

#include "prune.h"

#include <stdlib.h>

/* The state of a directory that is to go. */
struct doomed {
	/* To put back if it stays. */
	mode_t mode;
	bool stays;
	/* As the source's rules go on below it. The destination's own .gitignore is not read. */
	struct bd_selection *selection;
};

struct prune {
	struct bd_sync_worker *worker;
	/* Stands for the parent of the top. */
	struct doomed outer;
	bool keeps_top;
};

static bool excludes(const struct bd_selection *selection, const char *name, bool is_directory)
{
	return selection && !bd_selection_match(selection, name, is_directory);
}

bool bd_sync_may_delete(const struct bd_sync_worker *worker)
{
	const struct bd_sync_directory *state = worker->tree->current->state;
	const bool is_ambiguous = worker->has_collision || state->is_below_collision;

	return bd_sync_has(worker, BATCHDEV_SYNC_DELETE) && !state->is_incomplete &&
	       !worker->is_outdated && (!is_ambiguous || bd_sync_is_first_pass(worker)) &&
	       !(worker->tree->traversal->filter.one_file_system &&
		 worker->cursor.status.st_dev != worker->sync->identities[BD_DESTINATION].device);
}

bool bd_sync_excludes(const struct bd_sync_worker *worker, const char *name, bool is_directory)
{
	return excludes(worker->tree->current->selection, name, is_directory);
}

static void free_doomed(void *doomed)
{
	bd_selection_free(((struct doomed *)doomed)->selection);
	free(doomed);
}

static int remove_name(struct bd_sync_worker *worker, struct bd_place place, int flags)
{
	return bd_sync_is_dry(worker) ? 0
				      : BD_DO(&worker->copier, unlinkat, place.dir_fd,
					      (uintptr_t)place.path, flags);
}

/* Note whether an entry of the directory has gone. Non-zero ends the job. */
static int record(struct prune *prune, const struct bd_directory *directory, const char *name,
		  int error)
{
	if (error == -ENOENT)
		return 0;
	((struct doomed *)directory->state)->stays |= error != 0;

	char *path = bd_directory_path(directory, name);

	error = path ? bd_sync_record(prune->worker, path, error ? error : BATCHDEV_CHANGE_DELETE,
				      BD_DESTINATION)
		     : -ENOMEM;
	free(path);
	return error;
}

static bool needs_opening_up(const struct bd_sync_worker *worker, mode_t mode)
{
	return (~mode & S_IRWXU) && !worker->sync->is_root && !bd_sync_is_dry(worker);
}

/* A mount may show the source there, or another file system that the filter leaves out. */
static bool is_off_limits(const struct bd_sync_worker *worker, const struct stat *status)
{
	return bd_is_same(worker->sync->identities[BD_SOURCE], status) ||
	       (worker->tree->traversal->filter.one_file_system &&
		status->st_dev != worker->sync->identities[BD_DESTINATION].device);
}

static int delete_entry(struct bd_tree *tree, const char *name, const struct batchdev_stat *stat)
{
	struct prune *prune = tree->job->context;
	struct bd_sync_worker *worker = prune->worker;
	struct bd_directory *directory = tree->current;
	struct doomed *parent = directory->state;
	const struct bd_place place = { directory->fd, name };
	const mode_t mode = stat->status.st_mode;

	if (stat->error)
		return record(prune, directory, name, stat->error);
	if (excludes(parent->selection, name, S_ISDIR(mode)) ||
	    (S_ISDIR(mode) && is_off_limits(worker, &stat->status))) {
		parent->stays = true;
		return 0;
	}
	if (!S_ISDIR(mode))
		return record(prune, directory, name, remove_name(worker, place, 0));
	/* Its real name is lost, and with it which of its entries are excluded. */
	if (parent->selection && bd_sync_is_detour(name))
		return record(prune, directory, name, -EINPROGRESS);

	struct bd_directory *child = bd_tree_enter(tree, name);
	struct doomed *doomed = child ? malloc(sizeof(*doomed)) : NULL;

	if (!doomed)
		return -ENOMEM;
	*doomed = (struct doomed){ .mode = mode & BD_MODE_BITS };
	bd_directory_set_state(child, doomed, free_doomed);
	if (bd_selection_below(&doomed->selection, parent->selection, name))
		return -ENOMEM;
	if (needs_opening_up(worker, mode))
		(void)BD_DO(&worker->copier, fchmodat, place.dir_fd, (uintptr_t)name,
			    doomed->mode | S_IRWXU);
	return 0;
}

static int visit(struct bd_tree *tree)
{
	const struct bd_entries *entries = tree->current->entries;
	int error = 0;

	for (size_t index = 0; !error && index < entries->count; index++)
		error = delete_entry(tree, entries->names[index], &entries->stats[index]);
	return error;
}

static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	struct prune *prune = tree->job->context;
	struct bd_sync_worker *worker = prune->worker;
	const struct doomed *doomed = directory->state;
	const struct bd_directory *parent = directory->parent;
	const struct bd_place place = { parent->fd, directory->name };
	const bool stays = doomed->stays || (prune->keeps_top && parent == tree->base);
	int error = parent->lost ? parent->lost : directory->error;

	if (!error && !stays)
		error = remove_name(worker, place, AT_REMOVEDIR);
	if ((error || stays) && !parent->lost && needs_opening_up(worker, doomed->mode))
		(void)BD_DO(&worker->copier, fchmodat, place.dir_fd, (uintptr_t)place.path,
			    doomed->mode);
	if (error || !stays)
		return record(prune, parent, directory->name, error);
	((struct doomed *)parent->state)->stays |= doomed->stays;
	return 0;
}

/* The top is treated as any entry is. */
static int start(struct bd_tree *tree)
{
	struct prune *prune = tree->job->context;
	const struct bd_place place = { tree->base->fd, tree->traversal->options.top };
	struct batchdev_stat stat;

	bd_directory_set_state(tree->base, &prune->outer, NULL);
	stat.error =
		bd_copier_stat(&prune->worker->copier, place, &stat.status, AT_SYMLINK_NOFOLLOW);
	return delete_entry(tree, place.path, &stat);
}

/* Returns as bd_sync_empty(). */
static int prune_directory(struct bd_sync_worker *worker, const char *name, bool keeps_top)
{
	struct prune prune = { worker,
			       { .selection = worker->tree->current->selection },
			       keeps_top };
	const struct bd_tree_job job = { .start = start,
					 .visit = visit,
					 .leave = leave,
					 .context = &prune,
					 .called_types = BD_EVERY_TYPE,
					 .keeps_open = true,
					 .reads_whole = true };

	/* If that runs short of descriptors, it must not wait for this thread's own. */
	bd_tree_set_active(worker->tree, false);

	const int error =
		bd_traverse(&job, &(struct bd_tree_options){ worker->cursor.fd, name,
							     .run = &worker->executor.options });

	bd_tree_set_active(worker->tree, true);
	return error ? error : !prune.outer.stays;
}

int bd_sync_empty(struct bd_sync_worker *worker, const char *name)
{
	return prune_directory(worker, name, true);
}

int bd_sync_prune(struct bd_sync_worker *worker, const char *name)
{
	const struct bd_place place = { worker->cursor.fd, name };
	struct stat status;
	int error = bd_copier_stat(&worker->copier, place, &status, AT_SYMLINK_NOFOLLOW);

	if (!error && bd_sync_excludes(worker, name, S_ISDIR(status.st_mode)))
		return 0;
	if (!error)
		error = bd_sync_begin_changes(worker);
	if (!error && S_ISDIR(status.st_mode)) {
		error = prune_directory(worker, name, false);
		return error < 0 ? error : 0;
	}
	if (!error)
		error = remove_name(worker, place, 0);
	return error == -ENOENT
		       ? 0
		       : bd_sync_record(worker, name, error ? error : BATCHDEV_CHANGE_DELETE,
					BD_DESTINATION);
}
