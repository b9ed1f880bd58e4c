// SPDX-License-Identifier: MIT
/*
 * The visit of a directory makes all of its entries, those that are directories empty and private.
 * Nothing changes it after that in this pass, so it gets its mode and times at once.
 */

#include "visit.h"

#include "entries.h"
#include "metadata.h"
#include "replace/attributes.h"
#include "tops.h"

int bd_sync_start(struct bd_tree *tree)
{
	struct bd_sync *sync = tree->job->context;
	struct bd_sync_worker *worker = bd_sync_worker_of(tree);
	const bool copies = sync->pass == BD_COPYING;
	enum bd_side side = BD_SOURCE;
	int error = 0;

	if (!worker)
		return -ENOMEM;
	while (copies && bd_sync_makes_room(worker, error = bd_sync_open_tops(worker, &side)))
		bd_sync_close_tops(sync);
	if (error)
		return bd_sync_record(worker, sync->tops[BD_SOURCE], error, side);

	const struct bd_sync_directory state = { .is_new = copies && sync->top_is_new };

	return bd_directory_copy_state(bd_traversal_enter_top(tree->traversal), &state,
				       sizeof(state));
}

/* A mount can lead either tree into the other, or bring another source in place of the first. */
static int check_identity(const struct bd_sync_worker *worker, bool has_copy)
{
	const struct bd_directory *directory = worker->tree->current;
	const struct bd_identity *tops = worker->sync->identities;
	const struct stat *source = directory->identity, *copy = &worker->cursor.status;

	if (directory->depth == BD_TOP_DEPTH && !bd_is_same(tops[BD_SOURCE], source))
		return -ESTALE;
	return bd_is_same(tops[BD_DESTINATION], source) ||
			       (has_copy && (bd_is_same(tops[BD_SOURCE], copy) ||
					     bd_is_same(bd_identity_of(source), copy)))
		       ? -EINVAL
		       : 0;
}

/* Returns what is to be recorded for the directory, as far as that shows beforehand. */
static int begin(struct bd_sync_worker *worker)
{
	const struct bd_directory *directory = worker->tree->current;
	const struct bd_sync_directory *state = directory->state;
	const bool has_copy = !state->is_new || !bd_sync_is_dry(worker);
	struct bd_directory_copy *copy = &worker->directory;
	int error = has_copy ? bd_copier_go_to(&worker->copier, worker->tree, &worker->cursor,
					       directory)
			     : 0;

	/* With one file system, a mount point is mirrored but its entries are not. */
	if (directory->error && (directory->error != -EXDEV || !directory->is_identified))
		return directory->error;
	if (error || (error = check_identity(worker, has_copy)))
		return error;
	*copy = (struct bd_directory_copy){
		.source = { directory->fd, .status = *directory->identity },
		.copy = { worker->cursor.fd, .status = worker->cursor.status },
		.is_new = state->is_new,
		.keeps_owner = true,
	};
	worker->is_changing = false;
	if (state->is_new)
		return (error = bd_sync_begin_changes(worker)) ? error : BATCHDEV_CHANGE_COPY;
	bd_xattrs_look(&worker->copier, &copy->source);
	bd_xattrs_look(&worker->copier, &copy->copy);

	struct bd_sync_pair pair = { .source = copy->source, .old = copy->copy };

	if (state->last_mode)
		pair.old.status.st_mode = state->last_mode;
	return bd_sync_is_first_pass(worker) ? bd_sync_compare_metadata(worker, &pair)
					     : BD_UNCHANGED;
}

/* Returns as bd_sync_update_metadata(). */
static int finish(struct bd_sync_worker *worker)
{
	struct bd_sync_directory *state = worker->tree->current->state;
	struct bd_directory_copy *directory = &worker->directory;
	struct bd_copier *copier = &worker->copier;
	struct bd_sync_pair pair = { .source = directory->source, .old = directory->copy };
	int result;

	if (state->is_new) {
		result = bd_end_directory(copier, directory);
		pair.old = directory->copy;
	} else if (!(result = bd_copier_fstat(copier, pair.old.fd, &pair.old.status))) {
		result = bd_sync_update_metadata(worker, &pair);
	}

	const mode_t mode = pair.old.status.st_mode;

	state->last_mode = 0;
	if (mode && bd_sync_is_impassable(worker, mode) && worker->tree->current->first_child &&
	    !BD_DO(copier, fchmod, pair.old.fd, (mode & BD_MODE_BITS) | BD_PASSABLE))
		state->last_mode = mode;
	return result;
}

static int mirror(struct bd_sync_worker *worker)
{
	const struct bd_directory *directory = worker->tree->current;
	const struct bd_sync_directory *state = directory->state;
	int outcome = begin(worker), error = 0;

	if (outcome < 0)
		return (directory->error && !bd_directory_has_failed(directory)) ||
				       !bd_sync_is_news(worker)
			       ? 0
			       : bd_sync_record(worker, NULL, outcome, BD_SOURCE);
	if (state->is_new)
		error = bd_sync_record(worker, NULL, outcome, BD_SOURCE);
	if (!error && !directory->error)
		error = bd_sync_entries(worker);
	if (error)
		return error;
	if (!bd_sync_is_dry(worker) && (outcome || worker->is_changing)) {
		const int result = finish(worker);

		/* The file system may have refused what seemed to be needed. */
		if (result < 0 || (!result && worker->directory.copy.status.st_uid ==
						      worker->cursor.status.st_uid))
			outcome = result;
	}
	if (!outcome && state->is_renamed)
		outcome = BATCHDEV_CHANGE_UPDATE;
	return outcome < 0 || (bd_sync_is_first_pass(worker) && !state->is_new)
		       ? bd_sync_record(worker, NULL, outcome, BD_SOURCE)
		       : 0;
}

static void publish_counts(struct bd_sync_worker *worker)
{
	struct batchdev_sync_counts *total = &worker->sync->counts, *part = &worker->counts;
	pthread_mutex_t *lock = &worker->tree->traversal->group.lock;

	pthread_mutex_lock(lock);
	total->copied += part->copied;
	total->updated += part->updated;
	total->deleted += part->deleted;
	total->unchanged += part->unchanged;
	total->bytes += part->bytes;
	pthread_mutex_unlock(lock);
	*part = (struct batchdev_sync_counts){ 0 };
}

int bd_sync_visit(struct bd_tree *tree)
{
	struct bd_sync_worker *worker = bd_sync_worker_of(tree);

	if (!worker)
		return -ENOMEM;

	const int error = mirror(worker);

	publish_counts(worker);
	return error ? error : worker->copier.error;
}

int bd_sync_leave(struct bd_tree *tree, struct bd_directory *directory)
{
	const mode_t mode = ((const struct bd_sync_directory *)directory->state)->last_mode;
	struct bd_sync_worker *worker = mode ? bd_sync_worker_of(tree) : NULL;

	if (!worker)
		return mode ? -ENOMEM : 0;

	int error = bd_copier_go_to(&worker->copier, worker->tree, &worker->cursor, directory);

	if (!error)
		error = BD_DO(&worker->copier, fchmod, worker->cursor.fd, mode & BD_MODE_BITS);
	return error && !worker->copier.error
		       ? bd_tree_report(tree, directory, NULL, error, BD_DESTINATION)
		       : worker->copier.error;
}
