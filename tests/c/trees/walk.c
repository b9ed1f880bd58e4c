// SPDX-License-Identifier: MIT
/* walk against readdir and lstat, and all three jobs on trees of every shape. */

#include <dirent.h>
#include <sys/time.h>

#include "support/fdinfo.h"
#include "support/file_events.h"
#include "trees.h"

struct comparison {
	struct batchdev_walk *walk;
	int most_descriptors;
	size_t entries;
};

static struct dirent *next_entry(DIR *directory)
{
	struct dirent *entry = readdir(directory);

	return entry && entry->d_name[0] == '.' ? next_entry(directory) : entry;
}

/* The walk's next listings must be those of path and all below it, in the order of readdir. */
static void compare(struct comparison *comparison, const char *path, size_t depth)
{
	DIR *directory = opendir(path);
	struct batchdev_listing listing;
	struct dirent *entry;
	size_t count = 0;

	CHECK(directory);
	CHECK_EQ(batchdev_walk_next(comparison->walk, &listing, NULL), 1);
	CHECK_STREQ(listing.path, path);
	CHECK_EQ(listing.depth, depth);
	CHECK_EQ(listing.error, 0);

	char **below = calloc(listing.count + 1, sizeof(*below)), **end = below;

	for (; (entry = next_entry(directory)); count++) {
		struct stat status;

		CHECK(count < listing.count);
		CHECK_STREQ(listing.names[count], entry->d_name);
		MUST(fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW));
		CHECK_EQ(listing.stats[count].status.st_ino, status.st_ino);
		CHECK_EQ(listing.stats[count].status.st_mode, status.st_mode);
		CHECK_EQ(listing.stats[count].status.st_size, status.st_size);
		if (S_ISDIR(status.st_mode))
			MUST(asprintf(end++, "%s/%s", path, entry->d_name));
	}
	CHECK_EQ(listing.count, count);
	closedir(directory);
	comparison->entries += count;
	if (comparison->most_descriptors && depth % 4 == 3)
		CHECK_LE(count_descriptors(), comparison->most_descriptors);
	for (char **child = below; *child; child++) {
		compare(comparison, *child, depth + 1);
		free(*child);
	}
	free(below);
}

/* Returns the number of entries. */
static size_t compare_walk(const char *top, int most_descriptors)
{
	struct comparison comparison = { start_walk(top, 0), most_descriptors, 0 };
	struct batchdev_listing listing;

	compare(&comparison, top, 0);
	CHECK_EQ(batchdev_walk_next(comparison.walk, &listing, NULL), 0);
	CHECK_EQ(batchdev_walk_next(comparison.walk, &listing, NULL), 0);
	batchdev_walk_free(comparison.walk);
	return comparison.entries;
}

CASE(random_trees, ON_BACKENDS)
{
	for (int seed = 0; seed < (getenv("BATCHDEV_GUEST") ? 1 : 6); seed++) {
		make_random_tree("top", seed, 400);
		check_all_jobs("top",
			       compare_walk("top", count_descriptors() + BATCHDEV_WALK_MAX_FDS));
	}
}

CASE(four_descriptors_are_enough, ON_BACKENDS)
{
	make_random_tree("top", 1, 200);

	const size_t entries = compare_walk("top", 0);

	limit_descriptors(4);
	check_all_jobs("top", entries);
}

CASE(too_few_descriptors_is_a_failure, ON_BACKENDS)
{
	struct batchdev_size usage;

	make_deep_tree("top", 3);
	limit_descriptors(2);
	CHECK_EQ(measure("top", &usage, NULL), -EMFILE);
	CHECK_EQ(usage.failures, 3);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL), -EMFILE);
}

CASE(deep_tree_past_path_max, ON_BACKENDS)
{
	make_deep_tree("top", 2000);
	limit_descriptors(64 - count_descriptors());
	check_all_jobs("top", 3 * 2000);
}

/* More than one part each, and more of them than a group. */
CASE(large_siblings, ON_BACKENDS)
{
	const int top = make_directory(AT_FDCWD, "top");
	char name[256];

	for (int sibling = 0; sibling < 9; sibling++) {
		const int fd = make_directory(top, (char[]){ 'a' + sibling, '\0' });

		for (int file = 0; file < 116 + sibling * sibling * 2; file++) {
			snprintf(name, sizeof(name), "%0255d", file);
			MUST(file % 50 ? mknodat(fd, name, S_IFREG, 0) : mkdirat(fd, name, 0777));
		}
		close(fd);
	}
	check_all_jobs("top", compare_walk("top", 0));
}

CASE(skipped_directory_is_not_listed, ON_BACKENDS)
{
	struct batchdev_walk *walk = start_walk("top/", 0);
	struct batchdev_listing listing;
	int listings = 0;

	make_deep_tree("top", 2);
	CHECK_EQ(batchdev_walk_skip(walk, 0), -EINVAL);
	for (; batchdev_walk_next(walk, &listing, NULL) > 0; listings++) {
		CHECK(!strstr(listing.path, "down") && !strstr(listing.path, "//"));
		CHECK_EQ(batchdev_walk_skip(walk, listing.count), -EINVAL);
		for (size_t index = 0; index < listing.count; index++) {
			if (!strcmp(listing.names[index], "down"))
				CHECK_EQ(batchdev_walk_skip(walk, index), 0);
		}
	}
	CHECK_EQ(listings, 3);
	batchdev_walk_free(walk);
}

CASE(freeing_at_any_point_leaks_nothing, ON_BACKENDS)
{
	const int descriptors = count_descriptors();
	struct batchdev_listing listing;

	make_deep_tree("top", 30);
	for (int steps = 0; steps < 90; steps += 7) {
		struct batchdev_walk *walk = start_walk("top", 0);

		for (int step = 0; step < steps; step++)
			CHECK_EQ(batchdev_walk_next(walk, &listing, NULL), 1);
		batchdev_walk_free(walk);
		CHECK_EQ(count_descriptors(), descriptors);
	}
}

static volatile sig_atomic_t interrupt;

static void on_alarm(int signal)
{
	(void)signal;
	interrupt = 1;
}

static void set_timer(long first_us, long then_us)
{
	const struct itimerval timer = { { 0, then_us }, { 0, first_us } };

	MUST(setitimer(ITIMER_REAL, &timer, NULL));
}

CASE(interrupts_leak_nothing, ON_BACKENDS)
{
	const struct batchdev_options options = { .interrupt = &event_reached };
	int result, rounds = 0;

	make_random_tree("top", 2, 300);
	watch_tree("top");

	const int descriptors = count_descriptors();

	event_reached = 1;
	do {
		result = batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, &options);
		CHECK_EQ(count_descriptors(), descriptors);
		interrupt_after_events(++rounds);
	} while (result == -ECANCELED && file_exists("top"));
	/* The first is stopped before it starts, and the last is not stopped. */
	CHECK_GE(rounds, 3);
	CHECK(!file_exists("top"));
}

CASE(abandoned_walk_stays_over, ON_BACKENDS)
{
	const struct batchdev_options options = { .interrupt = &interrupt };
	const int descriptors = count_descriptors();
	struct batchdev_walk *walk = start_walk("top", 0);
	struct batchdev_listing listing;

	make_deep_tree("top", 2);
	CHECK_EQ(batchdev_walk_next(walk, &listing, &options), 1);
	interrupt = 1;
	CHECK_EQ(batchdev_walk_next(walk, &listing, &options), -ECANCELED);
	CHECK_EQ(count_descriptors(), descriptors);
	CHECK_EQ(batchdev_walk_next(walk, &listing, NULL), -ECANCELED);
	CHECK_EQ(batchdev_walk_skip(walk, 0), -EINVAL);
	batchdev_walk_free(walk);
}

CASE(storm_of_signals, ON_BACKENDS)
{
	make_random_tree("top", 3, 300);

	const size_t entries = compare_walk("top", 0);

	handle_signal(SIGALRM, on_alarm, 0);
	set_timer(1, getenv("BATCHDEV_GUEST") ? 2000 : 100);
	/* So that the storm has begun, however late the timer. */
	AWAIT(interrupt);
	check_all_jobs("top", entries);
	set_timer(0, 0);
}

CASE(bad_arguments, ONCE)
{
	struct batchdev_walk *walk;
	struct batchdev_du *du;
	struct batchdev_size usage;

	CHECK_EQ(batchdev_walk_new(&walk, AT_FDCWD, NULL, 0), -EINVAL);
	CHECK_EQ(batchdev_walk_new(&walk, AT_FDCWD, ".", 1U << 31), -EINVAL);
	CHECK_EQ(batchdev_du_new(&du, 1U << 31, NULL, NULL), -EINVAL);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, NULL, NULL, NULL, NULL, NULL), -EINVAL);
	CHECK_EQ(measure(NULL, &usage, NULL), -EINVAL);
	CHECK_EQ(measure(".", &usage, &(struct batchdev_options){ .backend = 99 }), -EINVAL);
	batchdev_walk_free(walk);
	batchdev_du_free(du);
}

CASE(driver_runs_every_call, ON_PATHS)
{
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { .report = &report };
	struct batchdev_size usage;

	make_random_tree("top", 4, 200);
	CHECK_EQ(measure("top", &usage, &options), 0);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, &options), 0);
	CHECK_EQ(fdinfo_of_library().calls, report.calls);
	CHECK_GE(report.calls, 2 * report.crossings);
}

CASE(entries_of_unknown_type, ONCE_IN_GUEST)
{
	mount_privately("tmpfs");
	MUST(chdir("tmpfs"));
	CHECK_EQ(system("mkfs.ext4 -qF -O ^filetype,^has_journal image 4M >/dev/null && "
			"mkdir disk && (modprobe -qa loop ext4; mount -o loop image disk)"),
		 0);
	MUST(chdir("disk"));
	for (int backend = BATCHDEV_BACKEND_RING; backend <= BATCHDEV_BACKEND_EMULATOR; backend++) {
		expect_success(SPAWN({
			MUST(setenv("BATCHDEV_BACKEND", batchdev_backend_name(backend), 1));
			make_random_tree("top", 5, 60);

			DIR *directory = opendir("top");

			CHECK(directory && next_entry(directory)->d_type == DT_UNKNOWN);
			check_all_jobs("top", compare_walk("top", 0));
		}));
	}
}

CASE(mount_points, ON_PATHS)
{
	make_deep_tree("top", 1);
	MUST(chdir("top"));
	mount_privately("tmpfs");
	make_deep_tree("tmpfs/other", 1);
	CHECK_EQ(count_by_walk(".", 0), 8);
	CHECK_EQ(count_by_walk(".", BATCHDEV_WALK_ONE_FILE_SYSTEM), 4);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "tmpfs", NULL, NULL, NULL, NULL), -EBUSY);
	CHECK(!file_exists("tmpfs/other"));
}
