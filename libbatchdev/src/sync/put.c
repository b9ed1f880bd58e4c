// SPDX-License-Identifier: MIT
/* No plain rename puts a file in a directory's place, or the reverse, so the two are exchanged. */

#include "put.h"

#include <sys/vfs.h>

#include "listing.h"
#include "prune.h"

/* RENAME_EXCHANGE, which musl does not name. */
#define EXCHANGE 2
#define OVERLAY_MAGIC 0x794c7630

struct making {
	struct bd_sync_worker *worker;
	bd_maker *make;
	void *context;
	bool is_directory;
	/* Only removing the old directory will tell whether it is empty. */
	bool is_unreadable;
	/* The new entry is whole, but lacks some of its metadata. */
	int late_error;
};

static int make_temporary(struct bd_copier *copier, struct bd_place place, void *context)
{
	struct making *making = context;
	int error = bd_check_free(copier, place);

	if (error || !(error = making->make(copier, place, making->context)))
		return error;
	if (!bd_is_refusal(error) || bd_check_free(copier, place) != -EEXIST) {
		bd_remove_now(place, making->is_directory);
		return error;
	}
	making->late_error = error;
	return 0;
}

static int move_aside(struct bd_copier *copier, struct bd_place aside, void *old)
{
	return bd_check_free(copier, aside) ?: bd_rename_now(*(struct bd_place *)old, aside, 0);
}

/* For a file system that has no exchange, such as NFS. For a moment nothing has the name. */
static int swap_by_renames(struct bd_copier *copier, struct bd_place new, struct bd_place old,
			   bool was_directory)
{
	char path[PATH_MAX];
	const struct bd_place aside = { old.dir_fd, path };
	int error = bd_make_beside(copier, old, move_aside, &old, path);

	if (error)
		return error;
	if (!(error = bd_rename_now(new, old, 0)) && (error = bd_remove_now(aside, was_directory)))
		(void)bd_rename_now(old, new, 0);
	if (error)
		(void)bd_rename_now(aside, old, 0);
	return error;
}

/* The last resort, for an old entry that can't be moved. */
static int remove_then_rename(struct bd_place new, struct bd_place old, bool was_directory)
{
	return bd_remove_now(old, was_directory) ?: bd_rename_now(new, old, 0);
}

/* An overlay moves no directory of a lower layer, and a file only if there is room to copy it. */
static bool is_in_lower_layer(struct bd_copier *copier, int dir_fd, int error)
{
	struct statfs system;

	return (error == -EXDEV || error == -ENOSPC || error == -EDQUOT) &&
	       !BD_DO(copier, fstatfs, dir_fd, (uintptr_t)&system) &&
	       system.f_type == OVERLAY_MAGIC;
}

/* A directory that is not empty is a failure. */
static int swap(struct bd_copier *copier, struct bd_place new, struct bd_place old,
		bool was_directory)
{
	int error = BD_DO(copier, renameat2, new.dir_fd, (uintptr_t) new.path, old.dir_fd,
			  (uintptr_t)old.path, EXCHANGE);

	if (bd_is_refusal(error))
		error = swap_by_renames(copier, new, old, was_directory);
	else if (!error && (error = bd_remove_now(new, was_directory)))
		(void)bd_rename_now(new, old, EXCHANGE);
	return is_in_lower_layer(copier, old.dir_fd, error)
		       ? remove_then_rename(new, old, was_directory)
		       : error;
}

/* What has ended the job is kept in the copier, so that it is not taken for this entry's fault. */
static int end_job(struct bd_sync_worker *worker, int error)
{
	if (!worker->copier.error)
		worker->copier.error = error;
	return -ECANCELED;
}

static int empty(struct bd_sync_worker *worker, const char *name)
{
	const int is_empty = bd_sync_empty(worker, name);

	return is_empty < 0 ? end_job(worker, is_empty) : is_empty ? 0 : -ENOTEMPTY;
}

static int check_empty(struct making *making, struct bd_place place)
{
	const int is_empty = bd_is_empty_directory(&making->worker->copier, place, O_NOFOLLOW);

	making->is_unreadable = is_empty == -EACCES && !bd_sync_is_dry(making->worker);
	if (is_empty > 0 || making->is_unreadable)
		return 0;
	return !is_empty || is_empty == -EACCES ? -ENOTEMPTY : is_empty;
}

/* For a dry run, which must not list the deletions that a failed copy would spare. */
static int check_readable(struct bd_copier *copier, const struct bd_file *source)
{
	if (!S_ISREG(source->status.st_mode))
		return 0;

	const int fd = bd_copier_open(copier, source->place, BD_SYNC_OPEN_FILE, 0);

	bd_close(fd);
	return fd < 0 ? fd : 0;
}

static int change_type(struct making *making, const struct bd_sync_pair *pair, bool deletes)
{
	struct bd_sync_worker *worker = making->worker;
	struct bd_copier *copier = &worker->copier;
	char path[PATH_MAX];
	const struct bd_place old = pair->old.place, new = { old.dir_fd, path };

	if (bd_sync_is_dry(worker))
		return deletes ? check_readable(copier, &pair->source) ?: empty(worker, old.path)
			       : 0;

	int error = bd_make_beside(copier, old, make_temporary, making, path);

	if (error)
		return error;
	if (deletes)
		error = empty(worker, old.path);
	if (!error)
		error = making->is_unreadable ? remove_then_rename(new, old, true)
					      : swap(copier, new, old, !making->is_directory);
	if (error)
		bd_remove_now(new, making->is_directory);
	return error == -EEXIST ? -ENOTEMPTY : error;
}

int bd_sync_put(struct bd_sync_worker *worker, const struct bd_sync_pair *pair, bd_maker *make,
		void *context)
{
	struct making making = { worker, make, context,
				 .is_directory = S_ISDIR(pair->source.status.st_mode) };
	const struct bd_place old = pair->old.place;
	const bool was_directory = S_ISDIR(pair->old.status.st_mode);
	const bool deletes = was_directory && bd_sync_may_delete(worker);
	int error = was_directory && !deletes ? check_empty(&making, old) : 0;

	if (error || (error = bd_sync_begin_changes(worker)))
		return error;
	if (!pair->old.status.st_mode || was_directory == making.is_directory)
		return bd_sync_is_dry(worker) ? 0 : make(&worker->copier, old, context);
	if ((error = change_type(&making, pair, deletes)))
		return error;
	if (deletes)
		error = bd_sync_record(worker, old.path, BATCHDEV_CHANGE_DELETE, BD_DESTINATION);
	return error ? end_job(worker, error) : making.late_error;
}
