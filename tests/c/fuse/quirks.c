// SPDX-License-Identifier: MIT
/* Each quirk of the mock file system, as direct calls see it. */

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "support/fuse_mock.h"
#include "support/process.h"

/* With long names, more than one getdents takes. */
#define FILES 160

static int remove_while_listing(const char *path, int type)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	char name[256];
	int removed = 0;

	CHECK(directory);
	for (int i = 0; i < FILES; i++) {
		snprintf(name, sizeof(name), "%0250d", i);
		close(MUST(openat(dirfd(directory), name, O_WRONLY | O_CREAT, 0600)));
	}
	while ((entry = readdir(directory))) {
		if (entry->d_name[0] == '.')
			continue;
		CHECK_EQ(entry->d_type, type);
		MUST(unlinkat(dirfd(directory), entry->d_name, 0));
		removed++;
	}
	closedir(directory);
	return removed;
}

CASE(listings, ONCE_IN_GUEST)
{
	FUSE_MOCK("plain");
	FUSE_MOCK("odd", "--shifting-offsets", "--no-d-type");
	CHECK_EQ(remove_while_listing("plain", DT_REG), FILES);
	CHECK_LE(remove_while_listing("odd", DT_UNKNOWN), FILES - 1);
}

CASE(refusals, ONCE_IN_GUEST)
{
	struct stat status;

	FUSE_MOCK("m", "--mode=750", "--fail=chmod:38", "--fail=chown:1", "--fail=close:4",
		  "--fail=fsyncdir:22", "--no-xattrs");

	const int fd = MUST(open("m/file", O_WRONLY | O_CREAT, 0600));

	MUST(fstat(fd, &status));
	CHECK_EQ(status.st_mode, S_IFREG | 0750);
	CHECK_EQ(OR_ERRNO(fchmod(fd, 0600)), -ENOSYS);
	CHECK_EQ(OR_ERRNO(fchown(fd, 1, 1)), -EPERM);
	CHECK_EQ(OR_ERRNO(fsetxattr(fd, "user.a", "", 0, 0)), -EOPNOTSUPP);
	CHECK_EQ(OR_ERRNO(fsync(MUST(open("m", O_RDONLY)))), -EINVAL);
	CHECK_EQ(OR_ERRNO(close(fd)), -EINTR);
}

static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
	signals += signal == SIGALRM;
}

CASE(slow_reads_and_a_signal, ONCE_IN_GUEST)
{
	char byte;

	FUSE_MOCK("m", "--slow=read", "--signal=read:2:14", "--log=log");
	close(MUST(creat("m.backing/file", 0644)));
	write_text("m.backing/file", "abc");
	handle_signal(SIGALRM, count_signal, 0);

	const int fd = MUST(open("m/file", O_RDONLY));
	const long start = now_ms();

	for (int i = 0; i < 3; i++) {
		CHECK_EQ(read(fd, &byte, 1), 1);
		CHECK_EQ(signals, i > 0);
	}
	CHECK_GE(now_ms() - start, 60);
	CHECK_EQ(count_occurrences(read_text("log"), "read\n"), 3);
}
