// SPDX-License-Identifier: MIT
/* Copying from C: its arguments, being abandoned at any call, and calls that are refused. */

#include <sys/syscall.h>

#include "support/filter.h"
#include "trees.h"

#define SIZE 140000

static const struct batchdev_pair pairs[] = { { "src/a/file", "new" }, { "src/file", "old" } };

static void make_source(void)
{
	static char data[SIZE];

	memset(data, 'x', sizeof(data));
	MUST(mkdir("src", 0777));
	MUST(mkdir("src/a", 0777));
	for (size_t index = 0; index < COUNT_OF(pairs); index++) {
		const int fd = MUST(creat(pairs[index].source, 0644));

		CHECK_EQ(write(fd, data, SIZE), SIZE);
		close(fd);
	}
}

static struct stat stat_of(const char *path)
{
	struct stat status;

	MUST(stat(path, &status));
	return status;
}

static bool is_whole_or_absent(const char *path)
{
	return !file_exists(path) || stat_of(path).st_size == SIZE;
}

static int count_down(void *context, bool signalled)
{
	(void)signalled;
	return --*(int *)context < 0;
}

static int stop_with_seven(void *context, const char *path, int error)
{
	(void)context;
	CHECK_STREQ(path, "src/fifo");
	CHECK_EQ(error, -ENXIO);
	return 7;
}

CASE(arguments, ON_BACKENDS)
{
	const struct batchdev_pair bad[] = { { "src/file", "copy" }, { "src/file", NULL } };
	const int fd = make_directory(AT_FDCWD, "elsewhere");
	int errors[2];

	make_source();
	MUST(mkfifo("src/fifo", 0666));
	CHECK_EQ(batchdev_copy_many(AT_FDCWD, bad, 2, errors, NULL), -EINVAL);
	CHECK_EQ(batchdev_copy_many(AT_FDCWD, NULL, 0, NULL, NULL), 0);
	CHECK_EQ(batchdev_copytree(AT_FDCWD, "src", "copy", ~0U, NULL, NULL, NULL, NULL), -EINVAL);
	CHECK_EQ(batchdev_copytree(AT_FDCWD, "src", NULL, 0, NULL, NULL, NULL, NULL), -EINVAL);
	CHECK(!file_exists("copy"));
	CHECK_EQ(batchdev_copytree(AT_FDCWD, "src", "seven", 0, NULL, stop_with_seven, NULL, NULL),
		 7);
	CHECK_EQ(batchdev_copytree(fd, "../src", "src", 0, NULL, NULL, NULL, NULL), -ENXIO);
	CHECK_EQ(batchdev_copy_many(fd, pairs, 2, errors, NULL), 0);
	CHECK_EQ(stat_of("elsewhere/new").st_size, SIZE);
}

CASE(a_list_is_abandoned_at_each_call, ON_BACKENDS)
{
	make_source();
	batchdev_probe(case_backend, NULL);

	const int descriptors = count_descriptors();

	for (int calls = 0, result = -ECANCELED; result; calls++) {
		int left = calls, errors[2];
		const struct batchdev_options options = { .check = count_down, .context = &left };

		unlink("new");
		unlink("old");
		make_file(AT_FDCWD, "old", SIZE);
		result = batchdev_copy_many(AT_FDCWD, pairs, 2, errors, &options);
		CHECK_EQ(result, left < 0 ? -ECANCELED : 0);
		CHECK_EQ(errors[0], file_exists("new") ? 0 : -ECANCELED);
		CHECK_EQ(errors[1], result);
		CHECK(is_whole_or_absent("new") && is_whole_or_absent("old"));
		CHECK_EQ(count_descriptors(), descriptors);
	}
}

CASE(a_tree_is_abandoned_at_each_call, ON_BACKENDS)
{
	make_source();
	batchdev_probe(case_backend, NULL);

	const int descriptors = count_descriptors();

	for (int calls = 0, result = -ECANCELED; result; calls++) {
		int left = calls;
		const struct batchdev_options options = { .check = count_down,
							  .context = &left,
							  .threads = 1 };

		MUST(mkdir("dst", 0777));
		make_file(AT_FDCWD, "dst/file", SIZE);
		result = batchdev_copytree(AT_FDCWD, "src", "dst", BATCHDEV_COPYTREE_DIRS_EXIST_OK,
					   NULL, NULL, NULL, &options);
		CHECK_EQ(result, left < 0 ? -ECANCELED : 0);
		CHECK(stat_of("dst/file").st_size == SIZE && is_whole_or_absent("dst/a/file"));
		CHECK_EQ(count_descriptors(), descriptors);
		unlink("dst/a/file");
		rmdir("dst/a");
		unlink("dst/file");
		/* So no temporary file was left. */
		MUST(rmdir("dst"));
	}
}

static void link_tree(const char *copy, int expected)
{
	CHECK_EQ(batchdev_copytree(AT_FDCWD, "src", copy, BATCHDEV_COPYTREE_LINK, NULL, NULL, NULL,
				   NULL),
		 expected);
}

CASE(too_many_links_make_a_copy, ONCE)
{
	make_source();
	link_tree("linked", 0);
	CHECK_EQ(stat_of("linked/a/file").st_nlink, 2);
	filter_call(SYS_linkat, SECCOMP_RET_ERRNO | EMLINK);
	link_tree("copied", 0);
	CHECK_EQ(stat_of("copied/a/file").st_nlink, 1);
	CHECK_EQ(stat_of("copied/a/file").st_size, SIZE);
	filter_call(SYS_linkat, SECCOMP_RET_ERRNO | EIO);
	link_tree("failed", -EIO);
}

CASE(a_whole_file_stays_if_its_times_are_refused, ONCE)
{
	int error;

	make_source();
	filter_call(SYS_utimensat, SECCOMP_RET_ERRNO | EPERM);
	CHECK_EQ(batchdev_copy_many(AT_FDCWD, pairs, 1, &error, NULL), 0);
	CHECK_EQ(error, -EPERM);
	CHECK_EQ(stat_of("new").st_size, SIZE);
}

/* The filter says that the clone was made, and so the copy is left empty. */
CASE(a_clone_is_tried_first, ONCE)
{
	int error;

	make_source();
	filter_call(SYS_ioctl, SECCOMP_RET_ERRNO);
	CHECK_EQ(batchdev_copy_many(AT_FDCWD, pairs, 1, &error, NULL), 0);
	CHECK_EQ(error, 0);
	CHECK_EQ(stat_of("new").st_size, 0);
}

CASE(threads_share_a_tree, ON_EMULATOR)
{
	const struct batchdev_options options = { .threads = 4 };
	struct batchdev_size source, copy;

	make_random_tree("src", 1, 150);
	CHECK_EQ(batchdev_copytree(AT_FDCWD, "src", "dst", BATCHDEV_COPYTREE_SYMLINKS, NULL, NULL,
				   NULL, &options),
		 0);
	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "src", NULL, NULL, NULL, &source, NULL), 0);
	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "dst", NULL, NULL, NULL, &copy, NULL), 0);
	CHECK_EQ(copy.files, source.files);
	CHECK_EQ(copy.directories, source.directories);
	/* Here each link is a cycle, which the threads must tell the caller of. */
	CHECK_EQ(batchdev_copytree(AT_FDCWD, "src", "cycles", 0, NULL, NULL, NULL, &options),
		 -ELOOP);
}
