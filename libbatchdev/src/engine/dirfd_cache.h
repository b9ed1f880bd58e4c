/* SPDX-License-Identifier: MIT */
/*
 * Walking a path is much of the cost of stat or open. So where many neighbours are
 * in one directory, that is opened for a chunk or a few, and they are named from it.
 * That is also what lets the driver take its short paths.
 */
#ifndef BD_ENGINE_DIRFD_CACHE_H
#define BD_ENGINE_DIRFD_CACHE_H

#include <batchdev/backend.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>

#define BD_MOST_CACHED_DIRFDS 8

/* A job's paths, which may each be a field of a struct. All zero if it has none. */
struct bd_paths {
	int dir_fd;
	const char *const *first;
	size_t stride;
};

#define BD_PATHS(dir_fd, array) ((struct bd_paths){ dir_fd, array, sizeof(const char *) })

struct bd_place {
	int dir_fd;
	const char *path;
};

struct bd_dirfd_cache {
	/* The backend that is wanted and, once that has mattered, the one that runs. */
	enum batchdev_backend backend;
	bool has_probed;
	/* Descriptors are short, so it takes none. */
	bool is_off;
	/* Opening a directory may block, and no earlier row is to wait for that. */
	bool opens_only_first;
	unsigned int count;
	int fds[BD_MOST_CACHED_DIRFDS];
	/* A path in the last of them, and how many items that has served. */
	const char *last_path;
	size_t last_uses;
};

static inline const char *bd_path_at(const struct bd_paths *paths, size_t index)
{
	return *(const char *const *)((const char *)paths->first + index * paths->stride);
}

/* Up to and including the last slash. */
static inline size_t bd_parent_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 - path : 0;
}

/* Those bytes and a dot. False if that is too long. */
bool bd_parent_path(const char *path, char parent[PATH_MAX]);

/* Of those bytes. Its high bits are the best mixed. */
uint64_t bd_parent_hash(const char *path);

/* Whether this path spells its directory as the one before it does. */
bool bd_shares_parent(const struct bd_paths *paths, size_t index);

/* False if the array, or a path in it, is NULL. */
bool bd_paths_are_whole(const struct bd_paths *paths, size_t count);

/* Name count paths, from number first on, from dir_fd and less their first skipped bytes. */
void bd_places_fill(struct bd_paths paths, size_t first, size_t count, int dir_fd, size_t skipped,
		    struct bd_place *places);

/*
 * Give them places with cached descriptors, but maybe to fewer: at least one. Returns to how many.
 * They are good until the next call, or bd_dirfd_cache_close().
 */
size_t bd_dirfd_cache_plan(struct bd_dirfd_cache *cache, const struct bd_paths *paths, size_t first,
			   size_t count, struct bd_place *places);
void bd_dirfd_cache_close(struct bd_dirfd_cache *cache);

#endif
