// SPDX-License-Identifier: MIT

#include "dirfd_cache.h"

#include <ctype.h>
#include <fcntl.h>
#include <stddef.h>

#include "base/budget.h"
#include "base/hash.h"
#include "executor.h"

/* Fewer would not repay opening the directory. */
#define FEWEST_NEIGHBOURS 16
#define FEWEST_FOR_DRIVER 4
/* The directory is then looked up again, in case it has been renamed. */
#define MOST_USES 1024

/* A path that is too long as a whole must still fail. */
static bool is_in(const char *path, const char *directory, size_t length)
{
	if (strncmp(path, directory, length) != 0)
		return false;

	const char *end = strchrnul(path + length, '/');

	return !*end && end > path + length && end < path + PATH_MAX;
}

static bool ends_with(const char *text, size_t length, const char *end)
{
	return length >= strlen(end) && !memcmp(text + length - strlen(end), end, strlen(end));
}

/* -1 for any failure: the whole paths will then give each item its own error. */
static int open_directory(int dir_fd, const char *path, size_t length)
{
	char directory[PATH_MAX];

	/*
	 * In /proc/self/fd, the cached descriptor itself would show. A bare number may be in there.
	 */
	if ((!length && isdigit((unsigned char)*path)) || ends_with(path, length, "fd/") ||
	    ends_with(path, length, "fdinfo/"))
		return -1;
	memcpy(mempcpy(directory, path, length), length ? "" : ".", length ? 1 : 2);

	const long fd =
		bd_syscall3(SYS_openat, dir_fd, (long)directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && bd_budget_keep((int)fd) ? (int)fd : -1;
}

bool bd_parent_path(const char *path, char parent[PATH_MAX])
{
	const size_t length = bd_parent_length(path);

	if (length + sizeof(".") > PATH_MAX)
		return false;
	memcpy(mempcpy(parent, path, length), ".", sizeof("."));
	return true;
}

uint64_t bd_parent_hash(const char *path)
{
	const char *end = path + bd_parent_length(path);
	uint64_t hash = 0, word;

	for (; end - path >= (ptrdiff_t)sizeof(word); path += sizeof(word)) {
		memcpy(&word, path, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * BD_GOLDEN_RATIO;
	}
	while (path < end)
		hash = (hash + (unsigned char)*path++) * BD_GOLDEN_RATIO;
	return (hash ^ hash >> 32) * BD_GOLDEN_RATIO;
}

bool bd_shares_parent(const struct bd_paths *paths, size_t index)
{
	if (!index)
		return false;

	const char *path = bd_path_at(paths, index), *previous = bd_path_at(paths, index - 1);
	const size_t length = bd_parent_length(path);

	return length == bd_parent_length(previous) && !memcmp(path, previous, length);
}

bool bd_paths_are_whole(const struct bd_paths *paths, size_t count)
{
	if (count && !paths->first)
		return false;
	for (size_t index = 0; index < count; index++) {
		if (!bd_path_at(paths, index))
			return false;
	}
	return true;
}

/* Asking costs a call or two, which a small job should not pay. */
static bool has_driver(struct bd_dirfd_cache *cache, size_t rows)
{
	if (!cache->has_probed && rows >= FEWEST_NEIGHBOURS) {
		const int backend = batchdev_probe(cache->backend, NULL);

		cache->backend = backend < 0 ? BATCHDEV_BACKEND_EMULATOR : backend;
		cache->has_probed = true;
	}
	return cache->has_probed && cache->backend != BATCHDEV_BACKEND_EMULATOR;
}

/* Names in the working directory save no walk, so they gain only from the short paths. */
static bool repays(struct bd_dirfd_cache *cache, size_t rows, size_t neighbours, size_t length)
{
	return (length && neighbours >= FEWEST_NEIGHBOURS) ||
	       (neighbours >= FEWEST_FOR_DRIVER && has_driver(cache, rows));
}

void bd_places_fill(struct bd_paths paths, size_t first, size_t count, int dir_fd, size_t skipped,
		    struct bd_place *places)
{
	for (size_t row = 0; row < count; row++)
		places[row] =
			(struct bd_place){ dir_fd, bd_path_at(&paths, first + row) + skipped };
}

/*
 * Close the cached descriptors, but for the last if the first rows can go on with it. Returns how
 * many.
 */
static size_t carry_over(struct bd_dirfd_cache *cache, const struct bd_paths *paths, size_t first,
			 size_t count, struct bd_place *places)
{
	if (!cache->count)
		return 0;

	const int fd = cache->fds[--cache->count];
	const char *path = cache->last_path;
	const size_t length = bd_parent_length(path);
	size_t rows = 0;

	bd_dirfd_cache_close(cache);
	while (cache->last_uses + count <= MOST_USES && rows < count &&
	       is_in(bd_path_at(paths, first + rows), path, length))
		rows++;
	if (!rows) {
		bd_close(fd);
		return 0;
	}
	cache->fds[cache->count++] = fd;
	cache->last_uses += rows;
	bd_places_fill(*paths, first, rows, fd, length, places);
	return rows;
}

size_t bd_dirfd_cache_plan(struct bd_dirfd_cache *cache, const struct bd_paths *paths, size_t first,
			   size_t count, struct bd_place *places)
{
	const struct bd_paths all = *paths;
	size_t row = carry_over(cache, &all, first, count, places);

	while (row < count && cache->count < BD_MOST_CACHED_DIRFDS) {
		const char *path = bd_path_at(&all, first + row);
		const size_t length = bd_parent_length(path);
		size_t end = row;
		const bool may_gain =
			length || (all.dir_fd == AT_FDCWD && has_driver(cache, count));

		while (may_gain && end < count &&
		       is_in(bd_path_at(&all, first + end), path, length))
			end++;

		const bool opens = !cache->is_off && repays(cache, count, end - row, length);

		if (opens && row && cache->opens_only_first)
			break;

		const int fd = opens ? open_directory(all.dir_fd, path, length) : -1;

		end += end == row;
		if (fd >= 0) {
			cache->fds[cache->count++] = fd;
			cache->last_path = path;
			cache->last_uses = end - row;
		}
		bd_places_fill(all, first + row, end - row, fd < 0 ? all.dir_fd : fd,
			       fd < 0 ? 0 : length, places + row);
		row = end;
	}
	return row;
}

void bd_dirfd_cache_close(struct bd_dirfd_cache *cache)
{
	while (cache->count)
		bd_close(cache->fds[--cache->count]);
}
