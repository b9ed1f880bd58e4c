// SPDX-License-Identifier: MIT
/* Jobs and trees leave the program its descriptors, and make do with few. */

#include "jobs_support.h"
#include "trees.h"

#define MOST_WALKS 200
#define FILES 40

static void set_limit(rlim_t descriptors)
{
	struct rlimit limit;

	MUST(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = descriptors;
	MUST(setrlimit(RLIMIT_NOFILE, &limit));
}

static int count_free(int limit)
{
	int count = 0;

	for (int fd = 0; fd < limit; fd++)
		count += fcntl(fd, F_GETFD) < 0;
	return count;
}

static bool step(struct batchdev_walk *walk, struct batchdev_listing *listing, size_t *entries)
{
	const int result = batchdev_walk_next(walk, listing, NULL);

	CHECK_GE(result, 0);
	if (result) {
		CHECK_EQ(listing->error, 0);
		*entries += listing->count;
	}
	return result;
}

static void check_paused_walks(size_t count, int depth, int limit)
{
	struct batchdev_walk *walks[MOST_WALKS];
	struct batchdev_listing listing;
	size_t entries = 0;

	make_deep_tree("top", depth);
	set_limit(limit);
	for (size_t i = 0; i < count; i++) {
		walks[i] = start_walk("top", 0);
		do
			CHECK(step(walks[i], &listing, &entries));
		while (listing.depth < (size_t)depth);
		CHECK_GE(count_free(limit), limit / 2);
	}
	for (size_t i = 0; i < count; i++) {
		while (step(walks[i], &listing, &entries))
			continue;
		batchdev_walk_free(walks[i]);
	}
	CHECK_EQ(entries, count * depth * 3);
}

CASE(fifty_deep_walks_leave_half, ON_BACKENDS)
{
	check_paused_walks(50, 30, 1024);
}

CASE(more_walks_than_descriptors_leave_half, ON_BACKENDS)
{
	check_paused_walks(MOST_WALKS, 5, 64);
}

/* Unlike limit_descriptors(), this does not open the device first. */
static void leave_one_free(void)
{
	const int lowest_free = MUST(dup(STDERR_FILENO));

	close(lowest_free);
	set_limit(lowest_free + 1);
}

static void write_with_one_free(unsigned int flags)
{
	leave_one_free();
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, FILES, 0666, flags, errors, NULL), 0);
	for (size_t i = 0; i < FILES; i++) {
		CHECK_EQ(errors[i], 0);
		check_on_disk(&files[i]);
	}
}

static void read_with_one_free(bool after_stat)
{
	static struct batchdev_stat stats[FILES];

	leave_one_free();
	if (after_stat)
		CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, FILES, 0, stats, NULL), 0);
	CHECK_EQ(read_files(FILES, NULL), 0);
	for (size_t i = 0; i < FILES; i++)
		check_received(i);
}

/* Each child is a process that has not opened the device yet. */
CASE(first_job_needs_one_free_descriptor, ONCE | ON_BACKENDS)
{
	plan_files(FILES);
	expect_success(SPAWN(write_with_one_free(0)));
	expect_success(SPAWN(write_with_one_free(BATCHDEV_WRITE_ATOMIC | BATCHDEV_WRITE_FSYNC)));
	expect_success(SPAWN(read_with_one_free(false)));
	expect_success(SPAWN(read_with_one_free(true)));
}
