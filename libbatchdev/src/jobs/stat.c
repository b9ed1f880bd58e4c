// SPDX-License-Identifier: MIT
/*
 * stat_many. The engine looks a directory up once for neighbours that share it, so scattered
 * paths are first grouped by directory. Stats have no effects, so their order does not show.
 */

#include <fcntl.h>
#include <stdlib.h>

#include "one_call.h"

#define FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH)
/* Fewer would have no groups that repay opening a directory. */
#define FEWEST_GROUPED 64
/* This many at a time keeps the memory under 1 MiB. A power of two. */
#define MOST_GROUPED 32768
#define SAMPLES 16

static bool are_scattered(const struct bd_paths *paths, size_t count)
{
	size_t neighbours = 0;

	for (size_t sample = 0; sample < SAMPLES; sample++) {
		const size_t index = 1 + sample * (count / SAMPLES);

		/* A NULL path is the engine's to refuse. */
		if (!bd_path_at(paths, index) || !bd_path_at(paths, index - 1))
			return false;
		neighbours += bd_shares_parent(paths, index);
	}
	return neighbours < SAMPLES / 2;
}

/* A counting sort by the hash of the directory. Two that collide only gain less. */
static void group(const char *const *paths, struct batchdev_stat *stats, size_t count,
		  struct bd_stat_item *items)
{
	const size_t buckets = (size_t)1 << (64 - __builtin_clzll(count | 1));
	uint16_t *keys = (uint16_t *)(items + count), *starts = keys + count;

	memset(starts, 0, buckets * sizeof(*starts));
	for (size_t index = 0; index < count; index++)
		starts[keys[index] = bd_parent_hash(paths[index]) >> 48 & (buckets - 1)]++;
	for (size_t bucket = 0, start = 0; bucket < buckets; bucket++) {
		start += starts[bucket];
		starts[bucket] = start - starts[bucket];
	}
	for (size_t index = 0; index < count; index++)
		items[starts[keys[index]]++] = (struct bd_stat_item){ paths[index], stats + index };
}

int batchdev_stat_many(int dir_fd, const char *const *paths, size_t count, int flags,
		       struct batchdev_stat *stats, const struct batchdev_options *options)
{
	struct bd_one_call call = { SYS_newfstatat, BD_PATH_TO_STAT, BD_SHARED, dir_fd,
				    paths,	    count,	     stats,	.rest = { flags } };
	const struct bd_paths all = BD_PATHS(dir_fd, paths);
	struct bd_stat_item *order = NULL;
	int error = 0;

	if (flags & ~FLAGS)
		return -EINVAL;
	/* For each path: its item, its key, and at most two buckets. */
	if (count >= FEWEST_GROUPED && paths && stats && are_scattered(&all, count) &&
	    bd_paths_are_whole(&all, count))
		order = malloc(bd_min(count, MOST_GROUPED) *
			       (sizeof(*order) + 3 * sizeof(uint16_t)));
	if (!order)
		return bd_one_call_run(&call, options);

	call.shape = BD_ITEM_TO_STAT;
	call.array = order;
	for (size_t first = 0; !error && first < count; first += call.count) {
		call.count = bd_min(count - first, MOST_GROUPED);
		group(paths + first, stats + first, call.count, order);
		error = bd_one_call_run(&call, options);
	}
	free(order);
	return error;
}
