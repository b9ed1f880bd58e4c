/* SPDX-License-Identifier: MIT */
/* Trees for the cases of walk, rmtree and du, made and counted with plain calls. */
#ifndef TESTS_TREES_H
#define TESTS_TREES_H

#include <batchdev.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "support/random.h"
#include "support/process.h"

static inline int make_directory(int parent, const char *name)
{
	MUST(mkdirat(parent, name, 0777));
	return MUST(openat(parent, name, O_RDONLY | O_DIRECTORY));
}

static inline void make_file(int parent, const char *name, off_t size)
{
	const int fd = MUST(openat(parent, name, O_WRONLY | O_CREAT | O_EXCL, 0666));

	MUST(ftruncate(fd, size));
	close(fd);
}

/* Fill and close a directory. Wide and deep at once, so that descriptors must be evicted. */
static inline void fill_randomly(int fd, uint64_t *random, int entries)
{
	for (int number = 0; entries > 0; number++) {
		const uint32_t kind = random_below(random, 8);
		char name[32];

		snprintf(name, sizeof(name), "\xfe\n%d", number);
		entries--;
		if (kind < 5) {
			const int below = kind ? 1 : (int)random_below(random, entries + 1);
			const int share = below < entries ? below : entries;
			const int child = make_directory(fd, name);

			MUST(mkdirat(child, "empty", 0777));
			fill_randomly(child, random, share);
			entries -= share;
		} else if (kind == 5) {
			MUST(symlinkat(".", fd, name));
		} else {
			make_file(fd, name, random_below(random, 5000));
		}
	}
	close(fd);
}

static inline void make_random_tree(const char *top, uint64_t seed, int entries)
{
	fill_randomly(make_directory(AT_FDCWD, top), &seed, entries);
}

/* Each level holds "down" between the directories "a" and "z", so some always wait their turn. */
static inline void make_deep_tree(const char *top, int depth)
{
	int fd = make_directory(AT_FDCWD, top);

	while (depth--) {
		MUST(mkdirat(fd, "a", 0777));

		const int below = make_directory(fd, "down");

		MUST(mkdirat(fd, "z", 0777));
		close(fd);
		fd = below;
	}
	close(fd);
}

/* The library's own descriptor is opened first, so that it is not taken for a leak. */
static inline int count_descriptors(void)
{
	int count = 0;

	CHECK_GE(batchdev_probe(case_backend, NULL), 0);
	for (int fd = 0; fd < 64; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* Let the process open just this many more. */
static inline void limit_descriptors(int spare)
{
	struct rlimit limit;

	count_descriptors();
	MUST(getrlimit(RLIMIT_NOFILE, &limit));
	for (limit.rlim_cur = 0; spare; limit.rlim_cur++)
		spare -= fcntl((int)limit.rlim_cur, F_GETFD) < 0;
	MUST(setrlimit(RLIMIT_NOFILE, &limit));
}

static inline struct batchdev_walk *start_walk(const char *top, unsigned int flags)
{
	struct batchdev_walk *walk;

	CHECK_EQ(batchdev_walk_new(&walk, AT_FDCWD, top, flags), 0);
	return walk;
}

/* The number of entries below top. Any failure fails the case. */
static inline size_t count_by_walk(const char *top, unsigned int flags)
{
	struct batchdev_walk *walk = start_walk(top, flags);
	struct batchdev_listing listing;
	size_t count = 0;
	int result;

	while ((result = batchdev_walk_next(walk, &listing, NULL)) > 0) {
		CHECK_EQ(listing.error, 0);
		CHECK_EQ(listing.failed_stats, 0);
		count += listing.count;
	}
	CHECK_EQ(result, 0);
	batchdev_walk_free(walk);
	return count;
}

static inline int measure(const char *top, struct batchdev_size *usage,
			  const struct batchdev_options *options)
{
	struct batchdev_du *du;

	CHECK_EQ(batchdev_du_new(&du, 0, NULL, NULL), 0);

	const int error = batchdev_du_measure(du, AT_FDCWD, top, usage, options);

	batchdev_du_free(du);
	return error;
}

/* All three jobs must find this many entries below top, which is gone afterwards. */
static inline void check_all_jobs(const char *top, size_t entries)
{
	const int descriptors = count_descriptors();
	struct batchdev_size usage;

	CHECK_EQ(count_by_walk(top, 0), entries);
	CHECK_EQ(measure(top, &usage, NULL), 0);
	CHECK_EQ(usage.failures, 0);
	CHECK_EQ(usage.files + usage.directories, entries + 1);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, top, NULL, NULL, NULL, NULL), 0);
	CHECK(!file_exists(top));
	CHECK_EQ(count_descriptors(), descriptors);
}

#endif
