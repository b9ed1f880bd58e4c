// SPDX-License-Identifier: MIT
/* The library's jobs take the short paths, and give what direct calls give. */

#include <batchdev/jobs.h>
#include <batchdev/walk.h>

#include "support/short.h"

#define FILES 200
/* A job may take some items the long way, as before it has opened their directory. */
#define MOST (FILES * 3 / 4)

static const char *paths[FILES], *names[FILES];

/* Each file holds its own path. */
static int set_scene_with_files(void)
{
	static char storage[FILES][16];
	const int dir = set_scene();

	MUST(unlink("dir/file"));
	for (int i = 0; i < FILES; i++) {
		snprintf(storage[i], sizeof(storage[i]), "dir/%d", i);
		paths[i] = storage[i];
		names[i] = paths[i] + strlen("dir/");
		put_file(AT_FDCWD, paths[i], paths[i]);
	}
	return dir;
}

static void expect_most_were_short(const char *name)
{
	static long before;
	const long now = counter(name);

	CHECK_GE(now - before, MOST);
	before = now;
}

static void expect_status(int dir, const char *name, const struct batchdev_stat *got)
{
	struct stat due;

	MUST(fstatat(dir, name, &due, AT_SYMLINK_NOFOLLOW));
	CHECK_EQ(got->error, 0);
	CHECK(!memcmp(&got->status, &due, sizeof(due)));
}

static void check_stat_many(int dir, const char *const *list, int flags)
{
	struct batchdev_stat stats[FILES] = { 0 };

	CHECK_EQ(batchdev_stat_many(dir, list, FILES, flags, stats, NULL), 0);
	expect_most_were_short("short_stats");
	for (int i = 0; i < FILES; i++)
		expect_status(dir, list[i], &stats[i]);
}

CASE(stat_many, ON_PATHS)
{
	check_stat_many(set_scene_with_files(), names, 0);
	check_stat_many(AT_FDCWD, paths, AT_SYMLINK_NOFOLLOW);
}

static int expect_own_path(void *received, size_t index, const void *data, ssize_t size)
{
	CHECK_EQ(size, strlen(paths[index]));
	CHECK(!memcmp(data, paths[index], size));
	++*(int *)received;
	return 0;
}

static void check_read_many(int dir, const char *const *list, size_t max_size)
{
	int received = 0;

	CHECK_EQ(batchdev_read_many(dir, list, FILES, max_size, expect_own_path, &received, NULL),
		 0);
	CHECK_EQ(received, FILES);
	expect_most_were_short("short_reads");
}

CASE(read_many, ON_PATHS)
{
	const int dir = set_scene_with_files();

	check_read_many(dir, names, BATCHDEV_ANY_SIZE);
	check_read_many(dir, names, 100);
	check_read_many(AT_FDCWD, paths, BATCHDEV_ANY_SIZE);
}

CASE(walk, ON_PATHS)
{
	const int dir = set_scene_with_files();
	struct batchdev_listing listing;
	struct batchdev_walk *walk;

	CHECK_EQ(batchdev_walk_new(&walk, AT_FDCWD, "dir", 0), 0);
	CHECK_EQ(batchdev_walk_next(walk, &listing, NULL), 1);
	CHECK_EQ(listing.count, FILES);
	expect_most_were_short("short_stats");
	for (int i = 0; i < FILES; i++)
		expect_status(dir, listing.names[i], &listing.stats[i]);
	batchdev_walk_free(walk);
}

CASE(du, ON_PATHS)
{
	struct batchdev_size usage;
	struct batchdev_du *du;
	struct stat status;

	MUST(fstat(set_scene_with_files(), &status));

	long blocks = status.st_blocks;

	for (int i = 0; i < FILES; i++) {
		MUST(lstat(paths[i], &status));
		blocks += status.st_blocks;
	}
	CHECK_EQ(batchdev_du_new(&du, 0, NULL, NULL), 0);
	CHECK_EQ(batchdev_du_measure(du, AT_FDCWD, "dir", &usage, NULL), 0);
	expect_most_were_short("short_stats");
	CHECK_EQ(usage.files + usage.directories, FILES + 1);
	CHECK_EQ(usage.bytes, blocks * S_BLKSIZE);
	batchdev_du_free(du);
}
