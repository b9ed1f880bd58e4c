// SPDX-License-Identifier: MIT

#include "job.h"

#include <stdlib.h>

#include "replace/owner.h"

/* The destination's top, two cursors, and a file with its copy. */
#define OWN_DESCRIPTORS 5

struct announcement {
	struct bd_traversal *traversal;
	const char *path;
	enum batchdev_change change;
};

struct bd_sync_worker *bd_sync_worker_of(struct bd_tree *tree)
{
	struct bd_sync_worker *worker = tree->state;

	if (worker || !(tree->state = worker = malloc(sizeof(*worker))))
		return worker;
	memset(worker, 0, offsetof(struct bd_sync_worker, copier));
	worker->sync = tree->job->context;
	worker->tree = tree;
	worker->cursor.top_fd = worker->sync->top_fd;
	bd_copier_join(&worker->copier, &worker->executor, tree, OWN_DESCRIPTORS);
	return worker;
}

void bd_sync_worker_free(void *state)
{
	struct bd_sync_worker *worker = state;

	bd_cursor_destroy(&worker->cursor);
	bd_executor_close(&worker->executor);
	free(worker);
}

bool bd_sync_is_detour(const char *name)
{
	const size_t length = strlen(BD_DETOUR_PREFIX);

	return !strncmp(name, BD_DETOUR_PREFIX, length) &&
	       strspn(name + length, "0123456789abcdef") == 8 && !name[length + 8];
}

const char *bd_sync_below(const struct bd_sync *sync, const char *path)
{
	path += strlen(sync->tops[BD_SOURCE]);
	return path + (*path == '/');
}

int bd_sync_begin_changes(struct bd_sync_worker *worker)
{
	if (worker->is_changing || bd_sync_is_dry(worker))
		return 0;

	struct bd_directory_copy *directory = &worker->directory;
	int error = bd_begin_directory(&worker->copier, directory);

	worker->is_changing = !error;
	/* Its old owner could reach whatever is put in it. */
	if (!error && !directory->is_new)
		error = bd_set_owner(&worker->copier, &directory->copy,
				     directory->source.status.st_uid);
	return error;
}

static int call_handler(void *argument)
{
	const struct announcement *announcement = argument;
	struct bd_traversal *traversal = announcement->traversal;
	const struct bd_sync *sync = traversal->job.context;
	const char *path = bd_sync_below(sync, announcement->path);

	traversal->handler_result = sync->settings.on_change(
		sync->settings.context, *path ? path : ".", announcement->change);
	return traversal->handler_result ? -ECANCELED : 0;
}

static int announce(struct bd_tree *tree, const char *name, enum batchdev_change change)
{
	char *path = bd_directory_path(tree->current, name);
	struct announcement announcement = { tree->traversal, path, change };
	const int error = path ? bd_tree_ask_caller(tree, call_handler, &announcement) : -ENOMEM;

	free(path);
	return error;
}

int bd_sync_record(struct bd_sync_worker *worker, const char *name, int outcome, enum bd_side side)
{
	struct batchdev_sync_counts *counts = &worker->counts;
	struct bd_tree *tree = worker->tree;
	int error = worker->copier.error;

	if (error || outcome == -ENOMEM)
		return error ? error : outcome;
	bd_progress_add(worker->copier.progress, outcome >= 0, 0);
	if (outcome == BD_UNCHANGED) {
		counts->unchanged++;
		return 0;
	}
	counts->copied += outcome == BATCHDEV_CHANGE_COPY;
	counts->updated += outcome == BATCHDEV_CHANGE_UPDATE;
	counts->deleted += outcome == BATCHDEV_CHANGE_DELETE;
	if (outcome < 0)
		error = bd_tree_report(tree, tree->current, name, outcome, side);
	else if (worker->sync->settings.on_change)
		error = announce(tree, name, outcome);
	else
		return 0;
	/* Other threads may be waiting to report too. */
	return error ? error : bd_group_attend(tree->worker);
}
