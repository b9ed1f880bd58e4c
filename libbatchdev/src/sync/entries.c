// SPDX-License-Identifier: MIT

#include "entries.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/clock.h"
#include "entry.h"
#include "hard_links.h"
#include "listing.h"
#include "prune.h"
#include "replace/replace.h"
#include "tree/task.h"

/* Beyond this, the second pass goes everywhere, so that memory does not grow with the tree. */
#define MOST_MARKED 32768

static struct bd_sync_directory *state_of(const struct bd_sync_worker *worker)
{
	return worker->tree->current->state;
}

static bool may_delete(const struct bd_sync_worker *worker)
{
	return bd_sync_has(worker, BATCHDEV_SYNC_DELETE) && !state_of(worker)->is_incomplete &&
	       !worker->is_outdated &&
	       !(worker->tree->traversal->filter.one_file_system &&
		 worker->cursor.status.st_dev != worker->sync->identities[BD_DESTINATION].device);
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * BD_SECOND + time.tv_nsec;
}

/* Returns as bd_inode_set_add(). */
static int add_mark(struct bd_inode_set *marked, const struct stat *status)
{
	const int added = bd_inode_set_add(marked, nanoseconds(status->st_ctim), status->st_ino);

	return added < 0 ? added : bd_inode_set_add(marked, status->st_dev, status->st_ino);
}

static bool has_changed_since_marked(const struct bd_sync *sync, const struct stat *status)
{
	const uint64_t changed = nanoseconds(status->st_ctim);

	return !bd_inode_set_has(&sync->marked, changed, status->st_ino) &&
	       (!sync->marks_all || changed > nanoseconds(sync->began));
}

/* Have the second pass come here. */
static void mark(const struct bd_sync_worker *worker)
{
	struct bd_sync *sync = worker->sync;
	pthread_mutex_t *lock = &worker->tree->traversal->group.lock;

	pthread_mutex_lock(lock);
	for (const struct bd_directory *directory = worker->tree->current;
	     directory->parent && !sync->marks_all; directory = directory->parent) {
		const int added =
			directory->is_stand_in ? 1 : add_mark(&sync->marked, directory->identity);

		if (!added)
			break;
		sync->marks_all = added < 0 || sync->marked.count > MOST_MARKED;
	}
	pthread_mutex_unlock(lock);
}

/* old is NULL for a directory that is new. */
static int enter(struct bd_sync_worker *worker, const char *name, const struct stat *old,
		 bool copies)
{
	struct bd_sync_directory state = { .is_new = !old,
					   .copies = copies,
					   .is_incomplete = state_of(worker)->is_incomplete };

	if (old && bd_sync_is_impassable(worker, old->st_mode) &&
	    !BD_DO(&worker->copier, fchmodat, worker->cursor.fd, (uintptr_t)name,
		   (old->st_mode & BD_MODE_BITS) | BD_PASSABLE))
		state.last_mode = old->st_mode;
	return bd_sync_give_state(bd_tree_enter(worker->tree, name), state);
}

/* The file goes only once the directory has been made. */
static int make_in_place_of_file(struct bd_copier *copier, struct bd_place place, void *context)
{
	const struct bd_sync_pair *pair = context;
	const struct bd_place old = pair->old.place;
	int error = bd_make_directory(copier, pair->source.place, place);

	if (!error && (error = BD_DO(copier, unlinkat, old.dir_fd, (uintptr_t)old.path, 0)))
		bd_syscall3(SYS_unlinkat, place.dir_fd, (long)place.path, AT_REMOVEDIR);
	return error;
}

static int mirror_directory(struct bd_sync_worker *worker, struct bd_sync_pair *pair)
{
	struct bd_copier *copier = &worker->copier;
	const char *name = pair->source.place.path;

	if (S_ISDIR(pair->old.status.st_mode))
		return enter(worker, name, &pair->old.status, true);

	int error = bd_sync_begin_changes(worker);

	if (!error && !bd_sync_is_dry(worker))
		error = pair->old.status.st_mode
				? bd_replace(copier, pair->old.place, make_in_place_of_file, pair)
				: bd_make_directory(copier, pair->source.place, pair->old.place);
	return error ? error : enter(worker, name, NULL, true);
}

static int mirror_any(struct bd_sync_worker *worker, struct bd_sync_pair *pair)
{
	if (S_ISDIR(pair->source.status.st_mode))
		return mirror_directory(worker, pair);
	return pair->source.status.st_nlink > 1 ? bd_sync_hard_link(worker, pair)
						: bd_sync_entry(worker, pair, &(bool){ false });
}

static int mirror(struct bd_sync_worker *worker, struct bd_sync_pair *pair)
{
	struct stat status;
	int outcome;

	while (bd_sync_makes_room(worker, outcome = mirror_any(worker, pair)))
		continue;
	/* A directory is recorded when it is visited, and a file that has gone is no failure. */
	if ((!outcome && S_ISDIR(pair->source.status.st_mode)) ||
	    (outcome == -ENOENT && bd_copier_stat(&worker->copier, pair->source.place, &status,
						  AT_SYMLINK_NOFOLLOW) == -ENOENT))
		return 0;
	return bd_sync_record(worker, pair->source.place.path, outcome, BD_SOURCE);
}

static struct bd_sync_pair pair_of(const struct bd_sync_worker *worker, size_t index,
				   const struct bd_sync_look *look)
{
	const struct bd_directory *directory = worker->tree->current;
	const char *name = directory->entries->names[index];

	return (struct bd_sync_pair){
		{ BD_NO_FD,
		  { directory->fd, name },
		  directory->entries->stats[index].status,
		  look->may_have_xattrs[BD_SOURCE] },
		{ BD_NO_FD,
		  { worker->cursor.fd, name },
		  look->old.error ? (struct stat){ 0 } : look->old.status,
		  look->may_have_xattrs[BD_DESTINATION] },
	};
}

/* -EEXIST if a name that was not listed leads to something, which then has some other name. */
static int check_unlisted(struct bd_sync_worker *worker, struct bd_place place)
{
	struct stat status;

	if (bd_sync_is_dry(worker) && state_of(worker)->is_new)
		return 0;

	const int error = bd_copier_stat(&worker->copier, place, &status, AT_SYMLINK_NOFOLLOW);

	return !error ? -EEXIST : error == -ENOENT ? 0 : error;
}

static bool is_directory_in_the_way(const struct bd_sync_pair *pair)
{
	return S_ISDIR(pair->old.status.st_mode) && !S_ISDIR(pair->source.status.st_mode);
}

static int remove_if_empty(struct bd_sync_worker *worker, struct bd_file *old)
{
	const struct bd_place place = old->place;
	int error = bd_sync_begin_changes(worker);

	if (bd_sync_is_dry(worker))
		error = bd_is_empty_directory(&worker->copier, place, O_NOFOLLOW) > 0 ? 0
										      : -ENOTEMPTY;
	else if (!error)
		error = BD_DO(&worker->copier, unlinkat, place.dir_fd, (uintptr_t)place.path,
			      AT_REMOVEDIR);
	if (!error)
		old->status = (struct stat){ 0 };
	return error == -EEXIST ? -ENOTEMPTY : error;
}

/* Why the entry can't simply take the place of what has its name, or 0. */
static int find_obstacle(struct bd_sync_worker *worker, struct bd_sync_pair *pair, int old_error)
{
	const bool was_directory = S_ISDIR(pair->old.status.st_mode);

	if (old_error)
		return old_error == -ENOENT ? check_unlisted(worker, pair->old.place) : old_error;
	if (was_directory == S_ISDIR(pair->source.status.st_mode))
		return 0;
	if (bd_sync_excludes(worker, pair->old.place.path, was_directory))
		return was_directory ? -ENOTEMPTY : -EEXIST;
	return !was_directory	    ? 0
	       : may_delete(worker) ? -ENOTEMPTY
				    : remove_if_empty(worker, &pair->old);
}

static int copy_or_put_off(struct bd_sync_worker *worker, struct bd_sync_pair *pair, int old_error)
{
	const int obstacle = find_obstacle(worker, pair, old_error);

	if (!obstacle)
		return mirror(worker, pair);
	if (worker->sync->is_second_pass || !may_delete(worker) ||
	    obstacle != (old_error ? -EEXIST : -ENOTEMPTY))
		return bd_sync_record(worker, pair->old.place.path, obstacle, BD_SOURCE);
	mark(worker);
	return 0;
}

/* A directory is not given up for a file that can't be had. */
static int check_readable(struct bd_sync_worker *worker, const struct bd_file *source)
{
	if (!S_ISREG(source->status.st_mode))
		return 0;

	const int fd = bd_copier_open(&worker->copier, source->place,
				      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0);

	if (fd >= 0)
		bd_close(fd);
	return fd < 0 ? fd : 0;
}

/* In the second pass. An entry that was put off for a name like its own has been noted. */
static int revisit(struct bd_sync_worker *worker, struct bd_sync_pair *pair, bool was_put_off)
{
	const struct bd_sync *sync = worker->sync;
	const struct stat *source = &pair->source.status;
	const char *name = pair->old.place.path;

	if (was_put_off)
		return bd_sync_is_dry(worker) ? mirror(worker, pair)
					      : copy_or_put_off(worker, pair, -ENOENT);
	if (is_directory_in_the_way(pair)) {
		const int error =
			may_delete(worker) ? check_readable(worker, &pair->source) : -ENOTEMPTY;

		if (error)
			return bd_sync_record(worker, name, error, BD_SOURCE);

		const int has_gone = bd_sync_prune(worker, name);

		pair->old.status = (struct stat){ 0 };
		return has_gone < 0 ? has_gone
		       : has_gone   ? mirror(worker, pair)
				    : bd_sync_record(worker, name, -ENOTEMPTY, BD_SOURCE);
	}
	return S_ISDIR(pair->old.status.st_mode) &&
			       (sync->marks_all ||
				bd_inode_set_has(&sync->marked, source->st_dev, source->st_ino))
		       ? enter(worker, name, &pair->old.status, false)
		       : 0;
}

/* is_put_off is NULL, unless the directory has been copied already. */
static int go_through(struct bd_sync_worker *worker, const struct bd_sync_listing *listing,
		      const bool *is_put_off)
{
	const struct bd_entries *entries = worker->tree->current->entries;
	struct bd_sync_look looks[BD_SYNC_CHUNK];
	int error = 0;

	/* The first look and the copying may each take long. This directory has no children yet. */
	bd_task_offer(worker->tree);
	for (size_t index = 0; !error && index < entries->count; index++) {
		const struct bd_sync_look *look = &looks[index % BD_SYNC_CHUNK];

		if (look == looks &&
		    (error = bd_sync_look(worker, listing, index,
					  bd_min(entries->count - index, BD_SYNC_CHUNK), looks)))
			break;

		struct bd_sync_pair pair = pair_of(worker, index, look);

		if (!index)
			bd_task_offer(worker->tree);
		if (entries->stats[index].error)
			error = bd_sync_record(worker, entries->names[index],
					       entries->stats[index].error, BD_SOURCE);
		else if (is_put_off)
			error = revisit(worker, &pair, is_put_off[index]);
		else
			error = copy_or_put_off(worker, &pair, look->old.error);
	}
	return error;
}

/* What a killed run has left is no part of the tree, and is not counted. */
static int clear_temporary(struct bd_sync_worker *worker, const char *name)
{
	struct bd_copier *copier = &worker->copier;
	int error = bd_sync_begin_changes(worker);

	if (!error && !bd_sync_is_dry(worker))
		error = BD_DO(copier, unlinkat, worker->cursor.fd, (uintptr_t)name, 0);
	if (error == -EISDIR)
		error = BD_DO(copier, unlinkat, worker->cursor.fd, (uintptr_t)name, AT_REMOVEDIR);
	return error && error != -ENOENT ? bd_sync_record(worker, name, error, BD_DESTINATION) : 0;
}

static bool has_some_to_delete(const struct bd_sync_worker *worker, const struct bd_entries *extras)
{
	for (size_t index = 0; index < extras->count; index++) {
		const char *name = extras->names[index];
		const unsigned int type = bd_entry_type(name);

		if (!bd_is_temporary_name(name) &&
		    (type == DT_UNKNOWN || !bd_sync_excludes(worker, name, type == DT_DIR)))
			return true;
	}
	return false;
}

static int copy_all(struct bd_sync_worker *worker, const struct bd_sync_listing *listing)
{
	int error = 0;

	for (size_t index = 0; !error && index < listing->extras.count; index++) {
		const char *name = listing->extras.names[index];

		if (bd_is_temporary_name(name))
			error = clear_temporary(worker, name);
	}
	if (!worker->sync->is_second_pass && may_delete(worker) &&
	    has_some_to_delete(worker, &listing->extras))
		mark(worker);
	return error ? error : go_through(worker, listing, NULL);
}

static int delete_extras(struct bd_sync_worker *worker, const struct bd_sync_listing *listing)
{
	const struct bd_entries *entries = worker->tree->current->entries;
	bool *is_put_off = calloc(entries->count + 1, sizeof(*is_put_off));
	int result = is_put_off ? 0 : -ENOMEM;

	for (size_t index = 0; !result && index < entries->count; index++) {
		const struct bd_place place = { worker->cursor.fd, entries->names[index] };

		is_put_off[index] =
			!listing->is_listed[index] && check_unlisted(worker, place) == -EEXIST;
	}
	if (!result && worker->is_outdated && has_some_to_delete(worker, &listing->extras))
		result = bd_sync_record(worker, NULL, -EAGAIN, BD_SOURCE);
	for (size_t index = 0; result >= 0 && may_delete(worker) && index < listing->extras.count;
	     index++) {
		if (!bd_is_temporary_name(listing->extras.names[index]))
			result = bd_sync_prune(worker, listing->extras.names[index]);
	}
	if (result >= 0)
		result = go_through(worker, listing, is_put_off);
	free(is_put_off);
	return result;
}

int bd_sync_entries(struct bd_sync_worker *worker)
{
	const struct bd_entries *entries = worker->tree->current->entries;
	struct bd_sync_directory *state = state_of(worker);
	struct bd_sync_listing listing = { 0 };
	size_t unread = 0;

	while (unread < entries->count && !entries->stats[unread].error)
		unread++;
	worker->is_outdated =
		!state->copies &&
		has_changed_since_marked(worker->sync, worker->tree->current->identity);
	state->is_incomplete |= unread < entries->count;
	if (state->is_incomplete && !state->copies)
		return bd_sync_is_news(worker)
			       ? bd_sync_record(worker, entries->names[unread],
						entries->stats[unread].error, BD_SOURCE)
			       : 0;

	int error = bd_sync_list(worker, &listing, state->is_new);

	if (error)
		error = bd_sync_record(worker, NULL, error, BD_DESTINATION);
	else
		error = state->copies ? copy_all(worker, &listing)
				      : delete_extras(worker, &listing);
	bd_sync_listing_destroy(&listing);
	return error;
}
