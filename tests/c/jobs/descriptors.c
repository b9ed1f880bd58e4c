// SPDX-License-Identifier: MIT
/* Jobs and trees leave the program its descriptors, and make do with few. */

#include "jobs.h"
#include "trees/trees.h"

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

static int count_failure(void *failures, size_t index, const void *data, ssize_t size)
{
	*(int *)failures += size != (ssize_t)index || memcmp(data, files[index].data, index) != 0;
	return 0;
}

static void *read_and_write(void *directory)
{
	const struct batchdev_options options = { .threads = 3 };
	struct batchdev_file own[FILES];
	char names[FILES][16];
	int own_errors[FILES], failures = 0;

	for (size_t i = 0; i < FILES; i++) {
		snprintf(names[i], sizeof(names[i]), "%s/%zu", (char *)directory, i);
		own[i] = (struct batchdev_file){ names[i], "x", 1 };
	}
	for (int round = 0; round < 10; round++) {
		CHECK_EQ(batchdev_read_many(AT_FDCWD, paths, FILES, BATCHDEV_ANY_SIZE,
					    count_failure, &failures, &options),
			 0);
		CHECK_EQ(batchdev_write_many(AT_FDCWD, own, FILES, 0666,
					     round ? 0 : BATCHDEV_WRITE_FSYNC, own_errors,
					     &options),
			 0);
		for (size_t i = 0; i < FILES; i++)
			CHECK_EQ(own_errors[i], 0);
	}
	CHECK_EQ(failures, 0);
	return NULL;
}

CASE(jobs_at_once_take_turns_with_one_descriptor, ON_BACKENDS)
{
	static char directories[][2] = { "a", "b", "c", "e" };
	pthread_t threads[4];

	plan_files(FILES);
	for (size_t i = 0; i < FILES; i++)
		put(&files[i]);
	open_descriptors();
	leave_one_free();
	for (size_t i = 0; i < 4; i++) {
		MUST(mkdir(directories[i], 0777));
		threads[i] = start_thread(read_and_write, directories[i]);
	}
	for (size_t i = 0; i < 4; i++)
		join_thread(threads[i]);
}

/* The one free number is low, so a cached directory takes it. */
CASE(job_gives_up_its_cached_directory_and_fails_only_with_none, ON_BACKENDS)
{
	plan_files(FILES);
	open_descriptors();
	set_limit(64);

	const int low = MUST(dup(STDERR_FILENO));

	while (dup(STDERR_FILENO) >= 0)
		continue;
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, FILES, 0666, 0, errors, KEEP_GOING), 0);
	check_errors(FILES, -EMFILE);
	CHECK_EQ(read_files(FILES, NULL), 0);
	for (size_t i = 0; i < FILES; i++)
		CHECK_EQ(received.sizes[i], -EMFILE);
	close(low);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, FILES, 0666, 0, errors, NULL), 0);
	CHECK_EQ(read_files(FILES, NULL), 0);
	for (size_t i = 0; i < FILES; i++)
		check_received(i);
}
