// SPDX-License-Identifier: MIT

#include "hard_links.h"

#include <search.h>
#include <stdlib.h>

#include "copy/file.h"
#include "entry.h"
#include "put.h"

/* Only the thread that has made it busy may use more than its key. */
struct linked_file {
	struct bd_identity source;
	bool is_busy;
	/* NULL, or the source's path for a name that is up to date in the destination. */
	char *path;
	/* What has that name. In a dry run, zero for a file that would be new. */
	struct bd_identity copy;
};

static int compare(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct bd_identity));
}

static void free_file(void *file)
{
	free(((struct linked_file *)file)->path);
	free(file);
}

void bd_sync_forget_hard_links(struct bd_sync *sync)
{
	tdestroy(sync->hard_links, free_file);
}

static struct linked_file *find_or_add(struct bd_sync *sync, struct bd_identity source)
{
	struct linked_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct linked_file){ .source = source };

	struct linked_file **found = tsearch(file, &sync->hard_links, compare);

	if (!found || *found != file)
		free(file);
	return found ? *found : NULL;
}

/* NULL if the job must end. */
static struct linked_file *claim(struct bd_sync_worker *worker, const struct stat *source)
{
	struct bd_tree *tree = worker->tree;

	pthread_mutex_lock(&tree->traversal->group.lock);

	struct linked_file *file = find_or_add(worker->sync, bd_identity_of(source));
	const bool waits = file && file->is_busy;
	int error = file ? 0 : -ENOMEM;

	/* The other thread may be short of descriptors, and must not wait for this one's. */
	if (waits)
		bd_tree_set_active(tree, false);
	while (!error && file->is_busy) {
		worker->sync->link_waiters++;
		error = bd_group_wait(tree->worker);
		worker->sync->link_waiters--;
	}
	if (!error)
		file->is_busy = true;
	pthread_mutex_unlock(&tree->traversal->group.lock);
	if (waits)
		bd_tree_set_active(tree, true);
	if (error)
		worker->copier.error = error;
	return error ? NULL : file;
}

static void release(const struct bd_sync_worker *worker, struct linked_file *file)
{
	struct bd_thread_group *group = &worker->tree->traversal->group;

	pthread_mutex_lock(&group->lock);
	file->is_busy = false;
	if (worker->sync->link_waiters)
		bd_group_wake(group);
	pthread_mutex_unlock(&group->lock);
}

static int make_link(struct bd_copier *copier, struct bd_place to, void *context)
{
	const struct bd_place *from = context;

	return BD_DO(copier, linkat, from->dir_fd, (uintptr_t)from->path, to.dir_fd,
		     (uintptr_t)to.path, 0);
}

struct linking {
	const struct bd_sync *sync;
	const struct linked_file *file;
};

/* The way to the first name is taken a step at a time, so that no symbolic link is followed. */
static int link_to(struct bd_copier *copier, struct bd_place to, void *context)
{
	const struct linking *linking = context;
	const struct linked_file *file = linking->file;
	struct bd_cursor cursor = { .top_fd = linking->sync->top_fd };
	const char *path = bd_sync_below(linking->sync, file->path);
	const size_t length = bd_parent_length(path);
	char *parent = strndup(path, length);
	int error = parent ? bd_cursor_go_to(copier, &cursor, parent) : -ENOMEM;
	struct bd_place from = { cursor.fd, path + length };
	struct stat status;

	if (!error)
		error = bd_copier_stat(copier, from, &status, AT_SYMLINK_NOFOLLOW);
	if (!error)
		error = bd_is_same(file->copy, &status) ? bd_replace(copier, to, make_link, &from)
							: -ENOENT;
	bd_cursor_destroy(&cursor);
	free(parent);
	return error;
}

static int mirror_first(struct bd_sync_worker *worker, struct bd_sync_pair *pair,
			struct linked_file *file)
{
	struct stat status = pair->old.status;
	bool is_replaced;
	const int outcome = bd_sync_entry(worker, pair, &is_replaced);
	int error = outcome < 0 ? outcome : 0;

	if (is_replaced && bd_sync_is_dry(worker))
		status = (struct stat){ 0 };
	else if (is_replaced && !error)
		error = bd_copier_stat(&worker->copier, pair->old.place, &status,
				       AT_SYMLINK_NOFOLLOW);
	if (error)
		return error;
	free(file->path);
	file->path = bd_directory_path(worker->tree->current, pair->source.place.path);
	file->copy = bd_identity_of(&status);
	return file->path ? outcome : -ENOMEM;
}

static int mirror(struct bd_sync_worker *worker, struct bd_sync_pair *pair,
		  struct linked_file *file)
{
	if (!file->path)
		return mirror_first(worker, pair, file);
	if (pair->old.status.st_mode && bd_is_same(file->copy, &pair->old.status))
		return BD_UNCHANGED;

	const int error =
		bd_sync_put(worker, pair, link_to, &(struct linking){ worker->sync, file });

	/* Where there can be no link, this name is a file of its own. */
	if (error == -EMLINK || bd_is_irreplaceable(error))
		return mirror_first(worker, pair, file);
	return error ? error : BATCHDEV_CHANGE_COPY;
}

int bd_sync_hard_link(struct bd_sync_worker *worker, struct bd_sync_pair *pair)
{
	struct linked_file *file = claim(worker, &pair->source.status);

	if (!file)
		return -ECANCELED;

	const int outcome = mirror(worker, pair, file);

	release(worker, file);
	return outcome;
}
