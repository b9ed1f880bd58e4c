// SPDX-License-Identifier: MIT
/* Writes on file systems that refuse calls, or fail them every time. */

#include <dirent.h>
#include <sys/xattr.h>

#include "jobs.h"
#include "support/fuse_mock.h"
#include "support/process.h"

/* Write over NAME/file, which holds "old". Returns the item's error, after checking the rest. */
static int write_over(const char *name, unsigned int flags)
{
	const int descriptors = open_descriptors();
	struct dirent **entries;
	char path[64];

	snprintf(path, sizeof(path), "%s/file", name);
	files[0] = (struct batchdev_file){ path, "new", 3 };
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 1, 0666, flags, errors, NULL), 0);
	CHECK_EQ(open_descriptors(), descriptors);

	snprintf(path, sizeof(path), "%s.backing", name);
	CHECK_EQ(scandir(path, &entries, NULL, NULL), 3);
	return errors[0];
}

static void make_old(const char *path, mode_t mode)
{
	put(&(struct batchdev_file){ path, "old", 3 });
	MUST(chmod(path, mode));
}

static void check_replaced(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "%s.backing/file", name);
	make_old(path, 0644);
	CHECK_EQ(write_over(name, BATCHDEV_WRITE_ATOMIC), 0);
	CHECK_STREQ(read_text(path), "new");
}

CASE(one_fixed_mode_and_no_chmod, ON_BACKENDS_IN_GUEST)
{
	FUSE_MOCK("eperm", "--mode=755", "--fail=chmod:1", "--fail=chown:1", "--no-xattrs");
	FUSE_MOCK("enosys", "--mode=644", "--fail=chmod:38", "--fail=chown:38");
	FUSE_MOCK("eopnotsupp", "--mode=666", "--fail=chmod:95", "--no-xattrs");
	check_replaced("eperm");
	check_replaced("enosys");
	check_replaced("eopnotsupp");
}

CASE(refused_chmod_may_narrow_but_not_widen, ON_BACKENDS_IN_GUEST)
{
	struct stat status;

	FUSE_MOCK("free", "--fail=chmod:1");
	make_old("free.backing/file", 0440);
	CHECK_EQ(write_over("free", BATCHDEV_WRITE_ATOMIC), 0);
	MUST(stat("free/file", &status));
	CHECK_EQ(status.st_mode, S_IFREG | 0440);

	FUSE_MOCK("fixed", "--mode=644", "--fail=chmod:1", "--log=log");
	make_old("private", 0600);
	MUST(symlink("../private", "fixed/file"));
	CHECK_EQ(write_over("fixed", BATCHDEV_WRITE_ATOMIC), -EPERM);
	CHECK_EQ(count_occurrences(read_text("log"), "write\n"), 0);
}

CASE(other_failures_leave_the_old_file, ON_BACKENDS_IN_GUEST)
{
	FUSE_MOCK("chmod", "--fail=chmod:5");
	make_old("chmod.backing/file", 0640);
	CHECK_EQ(write_over("chmod", BATCHDEV_WRITE_ATOMIC), -EIO);
	CHECK_STREQ(read_text("chmod/file"), "old");

	FUSE_MOCK("full", "--fail=setxattr:28");
	make_old("full.backing/file", 0644);
	MUST(setxattr("full.backing/file", "trusted.a", "1", 1, 0));
	CHECK_EQ(write_over("full", BATCHDEV_WRITE_ATOMIC), -ENOSPC);
	CHECK_STREQ(read_text("full/file"), "old");
}

CASE(interrupted_close_is_not_tried_for_ever, ON_BACKENDS_IN_GUEST)
{
	FUSE_MOCK("twice", "--fail=close:4:2");
	check_replaced("twice");

	FUSE_MOCK("always", "--fail=close:4");
	make_old("always.backing/file", 0644);
	alarm(PATIENCE_MS / 1000);
	CHECK_EQ(write_over("always", BATCHDEV_WRITE_ATOMIC), -EIO);
	CHECK_STREQ(read_text("always.backing/file"), "old");
	CHECK_EQ(write_over("always", 0), -EINTR);
	CHECK_EQ(write_over("always", BATCHDEV_WRITE_FSYNC), 0);
	CHECK_STREQ(read_text("always.backing/file"), "new");
}

CASE(directory_that_is_not_flushed, ON_BACKENDS_IN_GUEST)
{
	FUSE_MOCK("unable", "--fail=fsyncdir:22");
	CHECK_EQ(write_over("unable", BATCHDEV_WRITE_FSYNC), 0);
	FUSE_MOCK("broken", "--fail=fsyncdir:5");
	CHECK_EQ(write_over("broken", BATCHDEV_WRITE_FSYNC), -EIO);
	CHECK_STREQ(read_text("broken/file"), "new");
}
