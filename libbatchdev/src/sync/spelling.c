// SPDX-License-Identifier: MIT
/*
 * Each file system folds case by rules of its own. All agree on ASCII, and beyond that the inode
 * number shows which entry a name leads to.
 */

#include "spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "copy/top.h"
#include "prune.h"
#include "replace/replace.h"

/*
 * The kernel takes a rename between two spellings for one that has nothing to do, so it goes by a
 * detour. That has a hash of the new name, by which the next run finishes what a kill cut short.
 */
#define DETOUR_SIZE sizeof(BD_DETOUR_PREFIX "01234567")
#define NOT_EXTRA SIZE_MAX

typedef int comparison(const void *one, const void *other);

/* An entry of the destination. */
struct known {
	const char *name;
	/* Its place among the extras, unless it must stay as it is. */
	size_t extra;
	/* The time is for a file system whose inode numbers mean nothing. */
	struct {
		struct bd_identity identity;
		struct timespec modified;
	} key;
};

struct search {
	struct bd_sync_worker *worker;
	struct bd_sync_listing *listing;
	bool may_delete, has_detours;
	/* Some name was not matched by its spelling, and is to be tried by its inode. */
	bool needs_inodes;
	comparison *compare;
	/* In that order. NULL until a name has need of them. */
	struct known *known;
	size_t count;
	/* A look-up failed, so what some name leads to is not known. */
	int error;
};

static int by_name(const void *one, const void *other)
{
	return strcasecmp(((const struct known *)one)->name, ((const struct known *)other)->name);
}

static int by_inode(const void *one, const void *other)
{
	const struct known *first = one, *second = other;

	return memcmp(&first->key, &second->key, sizeof(first->key));
}

static bool look_up(struct search *search, const char *name, struct stat *status)
{
	struct bd_sync_worker *worker = search->worker;
	const int error =
		bd_copier_stat(&worker->copier, (struct bd_place){ worker->cursor.fd, name },
			       status, AT_SYMLINK_NOFOLLOW);

	/* A name that the file system can't hold leads nowhere. */
	if (error && error != -ENOENT && error != -ENAMETOOLONG && error != -EINVAL &&
	    error != -EILSEQ)
		search->error = error;
	return !error;
}

static struct known known_of(const char *name, size_t extra, const struct stat *status)
{
	return (struct known){ name, extra, { bd_identity_of(status), status->st_mtim } };
}

static void add_known(struct search *search, const char *name, size_t extra)
{
	struct stat status;

	if (!name || !look_up(search, name, &status))
		return;
	if (bd_is_temporary_name(name) ||
	    (!bd_sync_is_detour(name) &&
	     bd_sync_excludes(search->worker, name, S_ISDIR(status.st_mode))))
		extra = NOT_EXTRA;
	search->known[search->count++] = known_of(name, extra, &status);
}

static int sort_known(struct search *search)
{
	const struct bd_entries *source = search->worker->tree->current->entries;
	struct bd_sync_listing *listing = search->listing;

	if (!listing->renames)
		listing->renames = calloc(source->count, sizeof(*listing->renames));
	search->known = calloc(source->count + listing->extras.count, sizeof(*search->known));
	if (!listing->renames || !search->known)
		return -ENOMEM;
	for (size_t index = 0; index < source->count; index++) {
		if (listing->is_listed[index])
			add_known(search, source->names[index], NOT_EXTRA);
	}
	for (size_t index = 0; index < listing->extras.count; index++)
		add_known(search, listing->extras.names[index], index);
	qsort(search->known, search->count, sizeof(*search->known), search->compare);
	return 0;
}

/* NULL unless it is like just one entry, and that is an extra that has not been taken. */
static const struct known *find_extra(const struct search *search, const struct known *wanted)
{
	const struct known *first = search->known;
	const struct known *found =
		bsearch(wanted, first, search->count, sizeof(*wanted), search->compare);

	if (!found || found->extra == NOT_EXTRA || !search->listing->extras.names[found->extra] ||
	    (found > first && !search->compare(found - 1, wanted)) ||
	    (found + 1 < first + search->count && !search->compare(found + 1, wanted)))
		return NULL;
	return found;
}

/* What is excluded below a directory must still be, and the source must stay where it is. */
static bool may_rename(struct bd_sync_worker *worker, const struct known *directory, const char *to)
{
	const struct bd_directory *source = worker->tree->current;
	const struct bd_selection *selection = source->selection;

	return !selection ||
	       (bd_scope_follows_rename(selection->exclude, directory->name, to) &&
		bd_scope_follows_rename(selection->gitignore.scope, directory->name, to) &&
		!bd_is_within(&worker->copier, (struct bd_place){ source->fd, "." },
			      directory->key.identity));
}

static int respell(struct bd_sync_worker *worker, const char *name, const char *detour,
		   bool is_halfway)
{
	struct bd_copier *copier = &worker->copier;
	const struct bd_place place = { worker->cursor.fd, name }, aside = { place.dir_fd, detour };

	if (bd_sync_is_dry(worker))
		return 0;

	int error = bd_sync_begin_changes(worker);

	if (!error && !(error = bd_check_free(copier, is_halfway ? place : aside)) && !is_halfway)
		error = BD_DO(copier, renameat2, place.dir_fd, (uintptr_t)name, place.dir_fd,
			      (uintptr_t)detour, 0);
	return error ? error : bd_rename_now(aside, place, 0);
}

/* For a name that is not listed. An extra that is taken becomes NULL in the listing. */
static int match(struct search *search, size_t index)
{
	struct bd_sync_worker *worker = search->worker;
	struct bd_sync_listing *listing = search->listing;
	const char *name = worker->tree->current->entries->names[index];
	char detour[DETOUR_SIZE];
	struct stat status;

	(void)snprintf(detour, sizeof(detour), BD_DETOUR_PREFIX "%08" PRIx32,
		       bd_hash_name(name, strlen(name)));

	const bool is_halfway = !look_up(search, name, &status);

	if (is_halfway ? !search->has_detours || !look_up(search, detour, &status)
		       : !search->may_delete)
		return 0;
	if (!search->known && sort_known(search))
		return -ENOMEM;

	const struct known wanted = known_of(is_halfway ? detour : name, 0, &status);
	const struct known *found = find_extra(search, &wanted);
	const bool is_directory = S_ISDIR(status.st_mode);

	if (!found || search->error ||
	    (is_directory && !is_halfway && !may_rename(worker, found, name))) {
		if (search->compare == by_name) {
			search->needs_inodes = true;
		} else {
			worker->has_collision = true;
			worker->has_directory_collision |= is_directory;
		}
		return 0;
	}
	listing->extras.names[found->extra] = NULL;
	listing->is_listed[index] = true;
	/* A dry run would miss what is to be deleted from it. */
	if (is_directory && is_halfway && bd_sync_is_dry(worker))
		listing->renames[index] = -EINPROGRESS;
	else if (bd_sync_is_first_pass(worker))
		listing->renames[index] =
			respell(worker, name, detour, is_halfway) ?: BATCHDEV_CHANGE_UPDATE;
	return 0;
}

static int match_all(struct search *search, comparison *compare)
{
	struct bd_sync_worker *worker = search->worker;
	int error = 0;

	search->compare = compare;
	for (size_t index = 0; !error && index < worker->tree->current->entries->count; index++) {
		if (!search->listing->is_listed[index])
			error = match(search, index);
	}
	free(search->known);
	search->known = NULL;
	search->count = 0;
	return error;
}

int bd_sync_match_spellings(struct bd_sync_worker *worker, struct bd_sync_listing *listing)
{
	const bool is_first_pass = bd_sync_is_first_pass(worker);
	struct bd_entries *extras = &listing->extras;
	size_t kept = 0;

	worker->has_collision = worker->has_directory_collision = false;

	/* A later pass may delete further down even where it may not here. */
	struct search search = { worker, listing,
				 .may_delete = !is_first_pass || bd_sync_may_delete(worker) };

	for (size_t index = 0; index < extras->count; index++)
		search.has_detours |= bd_sync_is_detour(extras->names[index]);
	/* Otherwise there is nothing to rename, and nothing that a collision would save. */
	if (!search.has_detours && !(search.may_delete && (extras->count || !is_first_pass)))
		return 0;

	int error = match_all(&search, by_name);

	if (!error && search.needs_inodes)
		error = match_all(&search, by_inode);
	for (size_t index = 0; index < extras->count; index++) {
		if (extras->names[index])
			extras->names[kept++] = extras->names[index];
	}
	extras->count = kept;
	if (error || !search.error)
		return error;
	worker->has_collision = worker->has_directory_collision = true;
	return worker->sync->has_failed
		       ? 0
		       : bd_sync_record(worker, NULL, search.error, BD_DESTINATION);
}
