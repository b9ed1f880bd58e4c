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

#include "base/clock.h"
#include "prune.h"
#include "replace/replace.h"

/* Not a temporary name: what a kill leaves under it is deleted only after the copying. */
#define DETOUR_PREFIX ".renaming"

typedef int comparison(const void *one, const void *other);

struct extra {
	const char *name;
	size_t index;
	/* The time is for a file system whose inode numbers mean nothing. */
	struct {
		struct bd_identity identity;
		struct timespec modified;
	} key;
};

struct search {
	comparison *compare;
	/* NULL until a name has need of them. */
	struct extra *extras;
	size_t count;
};

static int by_name(const void *one, const void *other)
{
	return strcasecmp(((const struct extra *)one)->name, ((const struct extra *)other)->name);
}

static int by_inode(const void *one, const void *other)
{
	const struct extra *first = one, *second = other;

	return memcmp(&first->key, &second->key, sizeof(first->key));
}

static bool look_up(struct bd_sync_worker *worker, const char *name, struct stat *status)
{
	return !bd_copier_stat(&worker->copier, (struct bd_place){ worker->cursor.fd, name },
			       status, AT_SYMLINK_NOFOLLOW);
}

static struct extra extra_of(const char *name, size_t index, const struct stat *status)
{
	return (struct extra){ name, index, { bd_identity_of(status), status->st_mtim } };
}

static int sort_extras(struct bd_sync_worker *worker, const struct bd_entries *extras,
		       struct search *search)
{
	struct stat status;

	if (!(search->extras = calloc(extras->count, sizeof(*search->extras))))
		return -ENOMEM;
	for (size_t index = 0; index < extras->count; index++) {
		const char *name = extras->names[index];

		/* An inode that has several names does not tell which of them was found. */
		if (name && !bd_is_temporary_name(name) && look_up(worker, name, &status) &&
		    !bd_sync_excludes(worker, name, S_ISDIR(status.st_mode)) &&
		    (search->compare == by_name || S_ISDIR(status.st_mode) || status.st_nlink == 1))
			search->extras[search->count++] = extra_of(name, index, &status);
	}
	qsort(search->extras, search->count, sizeof(*search->extras), search->compare);
	return 0;
}

/* The kernel takes a rename between two spellings for one that has nothing to do. */
static int respell(struct bd_sync_worker *worker, const char *name)
{
	struct bd_copier *copier = &worker->copier;
	char path[sizeof(DETOUR_PREFIX "0123456789abcdef")];
	const struct bd_place place = { worker->cursor.fd, name }, detour = { place.dir_fd, path };

	if (bd_sync_is_dry(worker))
		return 0;
	(void)snprintf(path, sizeof(path), DETOUR_PREFIX "%016" PRIx64, (uint64_t)bd_clock_now());

	int error = bd_sync_begin_changes(worker);

	if (!error && !(error = bd_check_free(copier, detour)))
		error = BD_DO(copier, renameat2, place.dir_fd, (uintptr_t)name, place.dir_fd,
			      (uintptr_t)path, 0);
	return error ? error : bd_rename_now(detour, place, 0);
}

/* An extra that is taken becomes NULL in the listing. */
static int match(struct bd_sync_worker *worker, struct bd_sync_listing *listing, size_t index,
		 struct search *search)
{
	const char *name = worker->tree->current->entries->names[index];
	struct stat status;

	if (listing->is_listed[index] || !look_up(worker, name, &status))
		return 0;
	if (!search->extras && sort_extras(worker, &listing->extras, search))
		return -ENOMEM;

	const struct extra wanted = extra_of(name, 0, &status);
	const struct extra *found =
		bsearch(&wanted, search->extras, search->count, sizeof(wanted), search->compare);

	if (!found || !listing->extras.names[found->index]) {
		listing->has_collision = true;
		return 0;
	}
	listing->extras.names[found->index] = NULL;
	listing->is_listed[index] = true;
	return bd_sync_is_first_pass(worker)
		       ? bd_sync_record(worker, name,
					respell(worker, name) ?: BATCHDEV_CHANGE_UPDATE, BD_SOURCE)
		       : 0;
}

static int match_all(struct bd_sync_worker *worker, struct bd_sync_listing *listing,
		     comparison *compare)
{
	struct search search = { .compare = compare };
	int error = 0;

	listing->has_collision = false;
	for (size_t index = 0; !error && index < worker->tree->current->entries->count; index++)
		error = match(worker, listing, index, &search);
	free(search.extras);
	return error;
}

int bd_sync_match_spellings(struct bd_sync_worker *worker, struct bd_sync_listing *listing)
{
	struct bd_entries *extras = &listing->extras;
	size_t kept = 0;
	int error = extras->count ? match_all(worker, listing, by_name) : 0;

	if (!error && listing->has_collision)
		error = match_all(worker, listing, by_inode);
	for (size_t index = 0; index < extras->count; index++) {
		if (extras->names[index])
			extras->names[kept++] = extras->names[index];
	}
	extras->count = kept;
	return error;
}
