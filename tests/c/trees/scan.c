// SPDX-License-Identifier: MIT
/* The contracts of batchdev_scan_*(), batchdev_tree_size() and batchdev_rmtree(). */

#include <dirent.h>
#include <signal.h>

#include "support/fuse_mock.h"
#include "trees.h"

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define FILTER(...) (&(struct batchdev_filter){ __VA_ARGS__ })
#define COUNT(top, ...) count_by_scan(top, FILTER(__VA_ARGS__))

static const struct batchdev_options three_threads = { .threads = 3 };

static size_t count_by_scan(const char *top, const struct batchdev_filter *filter)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	size_t count = 0;

	CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, top, filter), 0);
	for (; batchdev_scan_next(scan, &entry, &three_threads) > 0; count++) {
		CHECK_EQ(entry.error, 0);
		CHECK(entry.type != DT_UNKNOWN);
		CHECK_EQ(entry.status != NULL, (filter->flags & BATCHDEV_SCAN_STAT) != 0);
	}
	CHECK_EQ(batchdev_scan_next(scan, &entry, NULL), 0);
	batchdev_scan_free(scan);
	return count;
}

static struct batchdev_size size_of(const char *top, unsigned int flags, const char *const *exclude)
{
	struct batchdev_size size;

	CHECK_EQ(batchdev_tree_size(AT_FDCWD, top, FILTER(.exclude = exclude, .flags = flags), NULL,
				    NULL, &size, &three_threads),
		 0);
	return size;
}

static void check_filters(const char *made_at, const char *top)
{
	make_deep_tree(made_at, 3);

	const int fd = MUST(open(made_at, O_RDONLY));

	make_file(fd, "one.c", 1);
	make_file(fd, "down/two.c", 2);
	MUST(symlinkat("..", fd, "a/link.c"));
	CHECK_EQ(COUNT(top, .flags = 0), 12);
	CHECK_EQ(COUNT(top, .flags = BATCHDEV_SCAN_STAT), 12);
	CHECK_EQ(COUNT(top, .include = PATTERNS("*.c", "z")), 6);
	CHECK_EQ(COUNT(top, .include = PATTERNS("*.c"), .exclude = PATTERNS("d?wn")), 2);
	CHECK_EQ(COUNT(top, .types = 1 << DT_REG), 2);
	CHECK_EQ(COUNT(top, .types = 1 << DT_LNK | 1 << DT_DIR), 10);
	CHECK_EQ(COUNT(top, .max_depth = 1), 4);
	CHECK_EQ(size_of(top, 0, NULL).files, 3);
	CHECK_EQ(size_of(top, 0, PATTERNS("down")).directories, 3);
}

CASE(filters, ON_BACKENDS)
{
	check_filters("top", "top");
}

CASE(filters_where_listings_have_no_types, ON_BACKENDS_IN_GUEST)
{
	FUSE_MOCK("m", "--no-d-type");
	check_filters("m.backing/top", "m/top");
}

CASE(entries_below_a_descriptor, ON_BACKENDS)
{
	const int parent = make_directory(AT_FDCWD, "parent");
	char top[] = "top/", pattern[] = "f*";
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	struct stat status;

	make_deep_tree("parent/top", 1);
	make_file(parent, "top/down/file", 5);
	MUST(fstatat(parent, "top/down/file", &status, 0));
	CHECK_EQ(batchdev_scan_new(&scan, parent, top,
				   &(struct batchdev_filter){ .include = PATTERNS(pattern),
							      .flags = BATCHDEV_SCAN_STAT }),
		 0);
	/* Both were copied. */
	memset(top, 0, sizeof(top));
	memset(pattern, 0, sizeof(pattern));
	CHECK_EQ(batchdev_scan_next(scan, &entry, NULL), 1);
	CHECK_STREQ(entry.directory, "top/down");
	CHECK_STREQ(entry.name, "file");
	CHECK(entry.depth == 2 && entry.type == DT_REG && entry.inode == status.st_ino);
	CHECK(entry.status->st_size == 5 && entry.status->st_mode == status.st_mode);
	CHECK_EQ(batchdev_scan_next(scan, &entry, NULL), 0);
	batchdev_scan_free(scan);
	MUST(close(parent));
}

CASE(top_that_cannot_be_read, ON_BACKENDS)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	struct batchdev_size size;

	CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, "none", NULL), 0);
	CHECK_EQ(batchdev_scan_next(scan, &entry, NULL), 1);
	CHECK_STREQ(entry.directory, "none");
	CHECK(entry.error == -ENOENT && !entry.name && !entry.depth && !entry.status);
	CHECK_EQ(batchdev_scan_next(scan, &entry, NULL), -ENOENT);
	batchdev_scan_free(scan);
	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "none", NULL, NULL, NULL, &size, NULL), -ENOENT);
	CHECK_EQ(size.failures, 1);
}

CASE(bad_arguments, ONCE)
{
	const struct batchdev_filter filters[] = { { .flags = 1U << 9 }, { .reserved[3] = 1 } };
	struct batchdev_scan *scan;
	struct batchdev_size size;

	MUST(mkdir("top", 0777));
	for (size_t i = 0; i < COUNT_OF(filters); i++)
		CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, "top", &filters[i]), -EINVAL);
	CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, NULL, NULL), -EINVAL);
	batchdev_scan_free(scan);
	CHECK_EQ(batchdev_tree_size(AT_FDCWD, NULL, NULL, NULL, NULL, &size, NULL), -EINVAL);
	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "top", NULL, NULL, NULL, NULL, NULL), -EINVAL);
	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "top", FILTER(.flags = BATCHDEV_SCAN_STAT), NULL,
				    NULL, &size, NULL),
		 -EINVAL);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", FILTER(.include = PATTERNS("*.o")), NULL, NULL,
				 NULL),
		 -EINVAL);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", FILTER(.max_depth = 1), NULL, NULL, NULL),
		 -EINVAL);
	CHECK(file_exists("top"));
}

CASE(an_error_ends_the_scan, ON_BACKENDS)
{
	const int descriptors = count_descriptors();
	volatile sig_atomic_t interrupt = 1;
	struct batchdev_scan *scan;
	struct batchdev_entry entry;

	make_deep_tree("top", 2);
	CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, "top", NULL), 0);
	CHECK_EQ(batchdev_scan_next(scan, &entry,
				    &(struct batchdev_options){ .interrupt = &interrupt }),
		 -ECANCELED);
	CHECK_EQ(count_descriptors(), descriptors);
	CHECK_EQ(batchdev_scan_next(scan, &entry, NULL), -ECANCELED);
	batchdev_scan_free(scan);
}

static void replace_file(int signal)
{
	CHECK_EQ(signal, SIGIO);
	MUST(unlink("top/changed"));
	MUST(mkfifo("top/changed", 0666));
	MUST(unlink("top/gone"));
	MUST(rmdir("top/directory"));
}

/* The kernel's signal comes between the listing and the stats. */
CASE(entries_that_change_before_their_stats, ON_BACKENDS)
{
	const int top = make_directory(AT_FDCWD, "top");

	make_file(top, "changed", 0);
	make_file(top, "gone", 0);
	make_file(top, "steady", 0);
	MUST(mkdirat(top, "directory", 0777));
	handle_signal(SIGIO, replace_file, 0);
	MUST(fcntl(top, F_NOTIFY, DN_ACCESS));
	CHECK_EQ(COUNT("top", .types = 1 << DT_REG, .flags = BATCHDEV_SCAN_STAT), 1);
}

CASE(mount_points, ON_BACKENDS_IN_GUEST)
{
	make_deep_tree("top", 2);
	MUST(chdir("top/down"));
	mount_privately("tmpfs");
	make_deep_tree("tmpfs/other", 1);
	MUST(chdir("../.."));
	CHECK_EQ(COUNT("top", .flags = 0), 11);
	CHECK_EQ(COUNT("top", .flags = BATCHDEV_WALK_ONE_FILE_SYSTEM), 7);
	CHECK_EQ(size_of("top", 0, NULL).directories, 12);
	CHECK_EQ(size_of("top", BATCHDEV_WALK_ONE_FILE_SYSTEM, NULL).directories, 7);
	for (uint64_t threads = 3; threads; threads--) {
		CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top",
					 FILTER(.flags = BATCHDEV_WALK_ONE_FILE_SYSTEM), NULL, NULL,
					 &(struct batchdev_options){ .threads = threads }),
			 -EXDEV);
		CHECK_EQ(COUNT("top", .flags = 0), 6);
	}
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, &three_threads), -EBUSY);
	CHECK_EQ(COUNT("top", .flags = 0), 2);
}
