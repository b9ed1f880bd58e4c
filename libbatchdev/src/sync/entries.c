// SPDX-License-Identifier: MIT

#include "entries.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/clock.h"
#include "entry.h"
#include "hard_links.h"
#include "listing.h"
#include "prune.h"
#include "put.h"
#include "spelling.h"
#include "tree/task.h"

/* Beyond this, later passes go everywhere, so that memory does not grow with the tree. */
#define MOST_MARKED 32768

static struct bd_sync_directory *state_of(const struct bd_sync_worker *worker)
{
	return worker->tree->current->state;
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

/* Have later passes come here. */
static void mark(const struct bd_sync_worker *worker, bool is_to_replace)
{
	struct bd_sync *sync = worker->sync;
	pthread_mutex_t *lock = &worker->tree->traversal->group.lock;

	pthread_mutex_lock(lock);
	sync->has_some_to_replace |= is_to_replace;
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

static int enter(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	const char *name = pair->source.place.path;
	const struct stat *old = &pair->old.status;
	struct bd_sync_directory state = { .is_new = !S_ISDIR(old->st_mode),
					   .is_renamed = pair->is_renamed,
					   .is_incomplete = state_of(worker)->is_incomplete,
					   .is_below_collision =
						   state_of(worker)->is_below_collision ||
						   worker->has_directory_collision };

	if (!state.is_new && bd_sync_is_impassable(worker, old->st_mode) &&
	    !BD_DO(&worker->copier, fchmodat, worker->cursor.fd, (uintptr_t)name,
		   (old->st_mode & BD_MODE_BITS) | BD_PASSABLE))
		state.last_mode = old->st_mode;
	return bd_directory_copy_state(bd_tree_enter(worker->tree, name), &state, sizeof(state));
}

static int make_directory(struct bd_copier *copier, struct bd_place place, void *source)
{
	return bd_make_directory(copier, *(const struct bd_place *)source, place);
}

static int mirror_directory(struct bd_sync_worker *worker, struct bd_sync_pair *pair)
{
	const int error = S_ISDIR(pair->old.status.st_mode)
				  ? 0
				  : bd_sync_put(worker, pair, make_directory, &pair->source.place);

	return error ? error : enter(worker, pair);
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
	if (!outcome && pair->is_renamed)
		outcome = BATCHDEV_CHANGE_UPDATE;
	return bd_sync_record(worker, pair->source.place.path, outcome, BD_SOURCE);
}

static struct bd_sync_pair pair_of(const struct bd_sync_worker *worker, size_t index,
				   const struct bd_sync_look *look, bool is_renamed)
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
		is_renamed,
	};
}

static bool is_directory_in_the_way(const struct bd_sync_pair *pair)
{
	return S_ISDIR(pair->old.status.st_mode) && !S_ISDIR(pair->source.status.st_mode);
}

/* Why the entry can't take the place of what has its name, or 0. */
static int find_obstacle(struct bd_sync_worker *worker, struct bd_sync_pair *pair, int old_error)
{
	const bool was_directory = S_ISDIR(pair->old.status.st_mode);

	/* A name that was not listed may lead to something that has another. */
	if (old_error == -ENOENT)
		return bd_sync_is_dry(worker) && state_of(worker)->is_new
			       ? 0
			       : bd_check_free(&worker->copier, pair->old.place);
	if (old_error || was_directory == S_ISDIR(pair->source.status.st_mode) ||
	    !bd_sync_excludes(worker, pair->old.place.path, was_directory))
		return old_error;
	return was_directory ? -ENOTEMPTY : -EEXIST;
}

static int copy_or_put_off(struct bd_sync_worker *worker, struct bd_sync_pair *pair, int renamed,
			   int old_error)
{
	const int obstacle = renamed < 0 ? renamed : find_obstacle(worker, pair, old_error);

	if (obstacle)
		return bd_sync_record(worker, pair->old.place.path, obstacle, BD_SOURCE);
	if (!is_directory_in_the_way(pair) || !bd_sync_may_delete(worker))
		return mirror(worker, pair);
	mark(worker, true);
	return 0;
}

/* In a later pass. */
static int revisit(struct bd_sync_worker *worker, struct bd_sync_pair *pair, int old_error)
{
	const struct bd_sync *sync = worker->sync;
	const struct stat *source = &pair->source.status;
	const char *name = pair->old.place.path;

	/* It may be one that was put off, so this is a failure unless there is one already. */
	if (old_error && old_error != -ENOENT)
		return sync->has_failed ? 0 : bd_sync_record(worker, name, old_error, BD_SOURCE);
	if (is_directory_in_the_way(pair))
		return sync->pass == BD_REPLACING && !bd_sync_excludes(worker, name, true)
			       ? mirror(worker, pair)
			       : 0;
	return S_ISDIR(pair->old.status.st_mode) &&
			       (sync->marks_all ||
				bd_inode_set_has(&sync->marked, source->st_dev, source->st_ino))
		       ? enter(worker, pair)
		       : 0;
}

static int go_through(struct bd_sync_worker *worker, const struct bd_sync_listing *listing)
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

		const int renamed = listing->renames ? listing->renames[index] : 0;
		struct bd_sync_pair pair = pair_of(worker, index, look, renamed > 0);

		if (!index)
			bd_task_offer(worker->tree);
		if (!entries->stats[index].error)
			error = bd_sync_is_first_pass(worker)
					? copy_or_put_off(worker, &pair, renamed, look->old.error)
					: revisit(worker, &pair, look->old.error);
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

static int prepare_to_copy(struct bd_sync_worker *worker, const struct bd_sync_listing *listing)
{
	int error = 0;

	for (size_t index = 0; !error && index < listing->extras.count; index++) {
		const char *name = listing->extras.names[index];

		if (bd_is_temporary_name(name))
			error = clear_temporary(worker, name);
	}
	if (bd_sync_may_delete(worker) && has_some_to_delete(worker, &listing->extras))
		mark(worker, false);
	return error;
}

static int delete_extras(struct bd_sync_worker *worker, const struct bd_sync_listing *listing)
{
	const struct bd_entries *extras = &listing->extras;
	int error = 0;

	if (worker->is_outdated && has_some_to_delete(worker, extras))
		return bd_sync_record(worker, NULL, -EAGAIN, BD_SOURCE);
	if (!bd_sync_may_delete(worker))
		return 0;
	for (size_t index = 0; !error && index < extras->count; index++) {
		if (!bd_is_temporary_name(extras->names[index]))
			error = bd_sync_prune(worker, extras->names[index]);
	}
	return error;
}

static int act_on(struct bd_sync_worker *worker, struct bd_sync_listing *listing)
{
	int error = bd_sync_match_spellings(worker, listing);

	if (!error && worker->sync->pass == BD_COPYING)
		error = prepare_to_copy(worker, listing);
	if (!error && worker->sync->pass == BD_DELETING)
		error = delete_extras(worker, listing);
	return error ? error : go_through(worker, listing);
}

/* These come first, as they are why nothing may be deleted here. */
static int record_unread(struct bd_sync_worker *worker)
{
	const struct bd_entries *entries = worker->tree->current->entries;
	int error = 0;

	for (size_t index = 0; !error && index < entries->count; index++) {
		if (!entries->stats[index].error)
			continue;
		state_of(worker)->is_incomplete = true;
		if (bd_sync_is_news(worker))
			error = bd_sync_record(worker, entries->names[index],
					       entries->stats[index].error, BD_SOURCE);
	}
	return error;
}

int bd_sync_entries(struct bd_sync_worker *worker)
{
	const struct bd_sync_directory *state = state_of(worker);
	const bool is_later = !bd_sync_is_first_pass(worker);
	struct bd_sync_listing listing = { 0 };
	int error = record_unread(worker);

	if (error || (state->is_incomplete && is_later))
		return error;
	worker->is_outdated =
		is_later && has_changed_since_marked(worker->sync, worker->tree->current->identity);
	error = bd_sync_list(worker, &listing, state->is_new);
	error = error ? bd_sync_record(worker, NULL, error, BD_DESTINATION)
		      : act_on(worker, &listing);
	bd_sync_listing_destroy(&listing);
	return error;
}
