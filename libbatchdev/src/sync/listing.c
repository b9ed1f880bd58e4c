// SPDX-License-Identifier: MIT
/*
 * No field of a stat shows that two files have the same attributes, and a ctime only says when one
 * of them changed. So each is asked for the size of its list, and nearly all answer 0.
 */

#include "listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* The same on every architecture that has it. */
#define LISTXATTRAT 465
/* A longer path takes more time to follow than one through /proc. */
#define PREFIX_SIZE 240
#define CHUNK_OPS ((size_t)(1 + BD_SIDES) * BD_SYNC_CHUNK)

_Static_assert(BD_SYNC_CHUNK *BD_SIDES *(PREFIX_SIZE + NAME_MAX + 1) <= BD_COPY_BUFFER,
	       "a chunk's paths fit the buffer");

/* A seccomp filter may kill a process for a call that it has never heard of. */
bool bd_has_listxattrat(int dir_fd)
{
	if (bd_syscall3(SYS_prctl, PR_GET_SECCOMP, 0, 0))
		return false;

	const long result = bd_syscall6(LISTXATTRAT, dir_fd, (long)".", 0, 0, 0, 0);

	return result >= 0 || result == -EOPNOTSUPP;
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(*(const char *const *)one, *(const char *const *)other);
}

/* Two directories on one file system often list the same names in the same order. */
static size_t match_in_order(const struct bd_entries *source, struct bd_sync_listing *listing)
{
	const size_t most = bd_min(source->count, listing->extras.count);
	size_t count = 0;

	while (count < most && !strcmp(source->names[count], listing->extras.names[count]))
		listing->is_listed[count++] = true;
	return count;
}

static int match(const struct bd_entries *source, struct bd_sync_listing *listing)
{
	struct bd_entries *extras = &listing->extras;
	const size_t matched = match_in_order(source, listing), count = extras->count - matched;

	extras->count = 0;
	if (!count)
		return 0;

	const char **names = extras->names + matched;
	bool *is_wanted = calloc(count, sizeof(*is_wanted));

	if (!is_wanted)
		return -ENOMEM;
	qsort((void *)names, count, sizeof(*names), compare_names);
	for (size_t index = matched; index < source->count; index++) {
		const char **found =
			(const char **)bsearch((void *)&source->names[index], (void *)names, count,
					       sizeof(*names), compare_names);

		if (found)
			listing->is_listed[index] = is_wanted[found - names] = true;
	}
	for (size_t index = 0; index < count; index++) {
		if (!is_wanted[index])
			extras->names[extras->count++] = names[index];
	}
	free(is_wanted);
	return 0;
}

int bd_sync_list(struct bd_sync_worker *worker, struct bd_sync_listing *listing, bool is_new)
{
	const struct bd_entries *source = worker->tree->current->entries;

	listing->is_listed = calloc(source->count + 1, sizeof(*listing->is_listed));
	if (!listing->is_listed)
		return -ENOMEM;

	const int error = is_new ? 0
				 : bd_list_directory(&worker->copier, worker->cursor.fd,
						     &listing->extras, SIZE_MAX);

	return error ? error : match(source, listing);
}

void bd_sync_listing_destroy(struct bd_sync_listing *listing)
{
	bd_entries_destroy(&listing->extras);
	free(listing->is_listed);
	free(listing->renames);
}

/* A path to the current directory on one side, with a final slash. */
static void spell_prefix(const struct bd_sync_worker *worker, enum bd_side side, int fd,
			 char prefix[PREFIX_SIZE])
{
	const struct bd_directory *directory = worker->tree->current;
	const char *top = worker->sync->real_tops[side];
	char path[PREFIX_SIZE];

	if (top && directory->path_length < sizeof(path)) {
		bd_directory_put_path(directory, path);
		if (snprintf(prefix, PREFIX_SIZE, "%s/%s/", top,
			     bd_sync_below(worker->sync, path)) < PREFIX_SIZE)
			return;
	}
	(void)snprintf(prefix, PREFIX_SIZE, "/proc/thread-self/fd/%d/", fd);
}

/* A directory's are compared when it is open. */
static bool needs_attributes(const struct bd_entries *source, const struct bd_sync_listing *listing,
			     size_t index)
{
	return listing->is_listed[index] && !S_ISDIR(source->stats[index].status.st_mode);
}

static char *add_attribute_calls(struct bd_sync_worker *worker,
				 const struct bd_sync_listing *listing, size_t first, size_t count,
				 enum bd_side side, char *paths)
{
	const struct bd_directory *directory = worker->tree->current;
	const int fd = side == BD_SOURCE ? directory->fd : worker->cursor.fd;
	char prefix[PREFIX_SIZE];

	if (!worker->sync->has_listxattrat)
		spell_prefix(worker, side, fd, prefix);
	for (size_t index = first; index < first + count; index++) {
		const char *name = directory->entries->names[index];

		if (!needs_attributes(directory->entries, listing, index))
			continue;
		if (worker->sync->has_listxattrat) {
			bd_executor_add(&worker->executor,
					(struct batchdev_op){ .nr = LISTXATTRAT,
							      .flags = BATCHDEV_OP_RETRY,
							      .args = { fd, (uintptr_t)name,
									AT_SYMLINK_NOFOLLOW } });
			continue;
		}
		bd_executor_add(&worker->executor, BD_CALL(llistxattr, (uintptr_t)paths));
		/* FUSE allows longer names. An empty path fails, which leaves the question open. */
		paths = (strlen(name) <= NAME_MAX ? stpcpy(stpcpy(paths, prefix), name)
						  : stpcpy(paths, "")) +
			1;
	}
	return paths;
}

int bd_sync_look(struct bd_sync_worker *worker, const struct bd_sync_listing *listing, size_t first,
		 size_t count, struct bd_sync_look *looks)
{
	const struct bd_entries *source = worker->tree->current->entries;
	struct batchdev_batch *batch = worker->executor.batch;
	char *paths = worker->copier.buffer;

	batchdev_clear(batch);
	if (batch->capacity < CHUNK_OPS && bd_batch_grow(batch, CHUNK_OPS) < 0)
		return -ENOMEM;
	for (size_t row = 0; row < count; row++) {
		if (listing->is_listed[first + row])
			bd_executor_add(&worker->executor,
					BD_CALL(newfstatat, worker->cursor.fd,
						(uintptr_t)source->names[first + row],
						(uintptr_t)&looks[row].old.status,
						AT_SYMLINK_NOFOLLOW));
	}
	for (int side = 0; batch->count && side < BD_SIDES; side++)
		paths = add_attribute_calls(worker, listing, first, count, side, paths);
	if (!worker->copier.error && batch->count)
		worker->copier.error = bd_executor_run(&worker->executor);
	if (worker->copier.error)
		return worker->copier.error;

	const struct batchdev_result *result = batch->results;

	for (size_t row = 0; row < count; row++)
		looks[row].old.error =
			listing->is_listed[first + row] ? (int)result++->value : -ENOENT;
	for (int side = 0; side < BD_SIDES; side++) {
		for (size_t row = 0; row < count; row++) {
			const int64_t size = needs_attributes(source, listing, first + row)
						     ? result++->value
						     : 1;

			looks[row].may_have_xattrs[side] = size && size != -EOPNOTSUPP;
		}
	}
	return 0;
}

int bd_is_empty_directory(struct bd_copier *copier, struct bd_place place, int flags)
{
	const int fd = bd_copier_open(copier, place, O_RDONLY | O_DIRECTORY | flags, 0);
	struct bd_entries entries = { 0 };
	const int error = fd < 0 ? fd : bd_list_directory(copier, fd, &entries, 1);
	const bool is_empty = !entries.count;

	bd_close(fd);
	bd_entries_destroy(&entries);
	return error ? error : is_empty;
}
