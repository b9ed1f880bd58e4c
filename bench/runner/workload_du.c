// SPDX-License-Identifier: MIT
/*
 * Add up a tree. All contenders share this walk, which opens and lists with
 * plain calls, and each makes a directory's statx calls in its own way.
 */

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"
#include "workload.h"

#define MAX_DEPTH 2
#define SMALLEST_ENTRY 24

/* One read of a directory. */
struct level {
	_Alignas(struct dirent64) char entries[LISTING_MAX * SMALLEST_ENTRY];
	const char *names[LISTING_MAX];
	struct statx stats[LISTING_MAX];
};

struct walk {
	stat_listing_fn *stat_listing;
	void *context;
	size_t calls;
	uint64_t bytes;
	uint64_t inodes;
};

static struct level levels[MAX_DEPTH];

static bool is_dot_or_dot_dot(const char *name)
{
	return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

/* Returns false at the end of the directory. */
static bool read_listing(struct level *level, struct listing *listing)
{
	const long size = must(getdents64(listing->dir_fd, level->entries, sizeof(level->entries)),
			       "getdents64");

	listing->count = 0;
	for (long offset = 0; offset < size;) {
		const struct dirent64 *entry = (void *)(level->entries + offset);

		if (!is_dot_or_dot_dot(entry->d_name))
			level->names[listing->count++] = entry->d_name;
		offset += entry->d_reclen;
	}
	return size;
}

static void add_directory(struct walk *walk, int parent_fd, const char *name, unsigned int depth)
{
	if (depth == MAX_DEPTH)
		errx(EXIT_FAILURE, "%s: deeper than the benchmark's tree", name);

	struct level *level = &levels[depth];
	struct listing listing = {
		.dir_fd = must(openat(parent_fd, name, O_RDONLY | O_DIRECTORY), name),
		.names = level->names,
		.stats = level->stats,
	};

	while (read_listing(level, &listing)) {
		walk->stat_listing(walk->context, &listing);
		walk->calls += 1 + listing.count;
		for (size_t entry = 0; entry < listing.count; entry++) {
			struct statx *status = &level->stats[entry];

			walk->bytes += status->stx_size;
			walk->inodes += status->stx_ino;
			if (S_ISDIR(status->stx_mode))
				add_directory(walk, listing.dir_fd, level->names[entry], depth + 1);
			status->stx_ino = status->stx_mode = 0;
		}
	}
	close(listing.dir_fd);
	/* The open, the read that found nothing, and the close. */
	walk->calls += 3;
}

static uint64_t du_walk(stat_listing_fn *stat_listing, void *context, size_t *calls)
{
	struct walk walk = { .stat_listing = stat_listing, .context = context };

	add_directory(&walk, AT_FDCWD, ".", 0);
	*calls = walk.calls;
	return digest_word(walk.bytes, walk.inodes);
}

const struct workload workload_du = {
	.name = "du",
	.steps = 1,
	.single_shot = true,
	.walk = du_walk,
};
