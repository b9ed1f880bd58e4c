// SPDX-License-Identifier: MIT
/* Copying from C: its arguments, being abandoned at any call, and calls that are refused. */

#include <dirent.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "copy/links.h"
#include "replace/replace.h"
#include "support/filter.h"
#include "trees/trees.h"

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
		CHECK(is_whole_or_absent("new") && stat_of("old").st_size == SIZE);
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

CASE(a_list_stops_unless_told_to_go_on, ON_BACKENDS)
{
	const struct batchdev_pair some[] = { pairs[0], { "missing", "x" }, pairs[1] };
	int errors[3];

	make_source();
	for (unsigned int flags = 0; flags <= BATCHDEV_KEEP_GOING; flags += BATCHDEV_KEEP_GOING) {
		for (unsigned int threads = 1; threads <= 3; threads++) {
			const struct batchdev_options options = { .threads = threads,
								  .flags = flags };

			CHECK_EQ(batchdev_copy_many(AT_FDCWD, some, 3, errors, &options), 0);
			CHECK(!errors[0] && errors[1] == -ENOENT);
			CHECK_EQ(errors[2], flags ? 0 : -ECANCELED);
			CHECK_EQ(file_exists("old"), flags != 0);
		}
	}
}

static void copy_and_write_twice(const struct batchdev_options *options)
{
	const struct batchdev_file file = { "src/a/file", "new", 3 };
	int errors[2];

	for (int round = 0; round < 2; round++) {
		CHECK_EQ(batchdev_copy_many(AT_FDCWD, pairs, 2, errors, options), 0);
		CHECK(!errors[0] && !errors[1]);
		CHECK_EQ(batchdev_copytree(AT_FDCWD, "src", "dst", BATCHDEV_COPYTREE_DIRS_EXIST_OK,
					   NULL, NULL, NULL, options),
			 0);
		CHECK_EQ(batchdev_write_many(AT_FDCWD, &file, 1, 0666, BATCHDEV_WRITE_ATOMIC,
					     errors, options),
			 0);
		CHECK_EQ(errors[0], 0);
	}
	CHECK_EQ(stat_of("dst/file").st_size, SIZE);
}

CASE(filters_that_kill_on_chown_and_ioctl, ONCE)
{
	make_source();
	MUST(chmod("src/file", 0640));
	/* A group that the copy would be given, if there were no filter. */
	if (!geteuid())
		MUST(chown("src/file", -1, 54321));
	filter_call(SYS_fchown, SECCOMP_RET_KILL_PROCESS);
	filter_call(SYS_fchownat, SECCOMP_RET_KILL_PROCESS);
	filter_call(SYS_ioctl, SECCOMP_RET_KILL_PROCESS);
	copy_and_write_twice(&(struct batchdev_options){ .backend = BATCHDEV_BACKEND_EMULATOR });
	CHECK_EQ(stat_of("old").st_mode & 0777, geteuid() ? 0640 : 0600);
}

CASE(a_killed_copy_leaves_the_old_file_and_a_name_that_we_know, ONCE)
{
	struct dirent **entries;
	int error, ours = 0;

	make_source();
	make_file(AT_FDCWD, "new", 3);
	if (!MUST(fork())) {
		filter_call(SYS_renameat2, SECCOMP_RET_KILL_PROCESS);
		_exit(batchdev_copy_many(AT_FDCWD, pairs, 1, &error, NULL));
	}
	MUST(wait(NULL));
	CHECK_EQ(stat_of("new").st_size, 3);
	for (int left = MUST(scandir(".", &entries, NULL, NULL)); left--; free(entries[left])) {
		char *name = entries[left]->d_name;

		ours += bd_is_temporary_name(name);
		name[strlen(name) - 1] ^= 1;
		CHECK(!bd_is_temporary_name(name));
	}
	free(entries);
	CHECK_EQ(ours, 1);
	CHECK(!bd_is_temporary_name(".tmp") && !bd_is_temporary_name(".tmp0000000000000000"));
}

CASE(an_entry_may_always_replace_and_keep_its_owner, ONCE)
{
	static struct bd_copier copier;
	const uid_t user = geteuid() ? geteuid() : 54321, group = geteuid() ? getegid() : 54322;
	struct bd_entry entry = { { AT_FDCWD, "src/file" },
				  { AT_FDCWD, "copy" },
				  .keeps_owner = true,
				  .overwrite = BD_ALWAYS_REPLACE };
	struct bd_executor executor = { 0 };
	struct stat status;

	make_source();
	MUST(symlink("file", "src/link"));
	MUST(lchown("src/link", user, group));
	MUST(chown("src/file", user, group));
	MUST(chmod("src/file", 06750));
	CHECK_EQ(bd_executor_open(&executor, 1), 0);
	bd_copier_init(&copier, &executor);
	for (int round = 0; round < 2; round++) {
		CHECK_EQ(bd_copy_file(&copier, &entry), 0);
		status = stat_of("copy");
		CHECK(status.st_uid == user && status.st_gid == group && status.st_size == SIZE);
		CHECK_EQ(status.st_mode, S_IFREG | 06750);
		MUST(unlink("copy"));
		MUST(mkfifo("copy", 0666));
	}
	entry.from.path = "src/link";
	CHECK_EQ(bd_copy_symlink(&copier, &entry), 0);
	MUST(lstat("copy", &status));
	CHECK(S_ISLNK(status.st_mode) && status.st_uid == user && status.st_gid == group);
	bd_executor_close(&executor);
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
