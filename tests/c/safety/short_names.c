// SPDX-License-Identifier: MIT
/* Short paths agree with direct calls for every kind of name, entry, directory and flag. */

#include <limits.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "support/raw.h"
#include "support/short.h"

#define PARAMETER "/sys/module/batchdev/parameters/short_paths"

CASE(plain_file_takes_the_short_paths, ON_PATHS | ON_RING_WORKER)
{
	const int dir = set_scene();

	CHECK_EQ(compare(STAT(dir, "file"), SHORT_PATH), 0);
	CHECK_EQ(compare(LSTAT(dir, "file"), SHORT_PATH), 0);
	CHECK_EQ(batched[0].status.st_size, TEXT_SIZE);
	CHECK_EQ(compare(READ(dir, "file"), SHORT_PATH), TEXT_SIZE);
	CHECK(!memcmp(batched[0].buffer, TEXT, TEXT_SIZE));
}

CASE(every_field_of_a_stat, ON_PATHS)
{
	const struct timespec times[] = { { -1, 999999999 }, { 1L << 33, 1 } };
	const int dir = set_scene();

	MUST(truncate("dir/file", 1L << 40));
	MUST(link("dir/file", "dir/second"));
	MUST(chown("dir/file", 4000000000U, 70000));
	MUST(chmod("dir/file", 07421));
	MUST(utimensat(dir, "file", times, 0));
	CHECK_EQ(compare(STAT(dir, "file"), SHORT_PATH), 0);
	CHECK_EQ(batched[0].status.st_uid, 4000000000U);

	MUST(mknodat(dir, "device", S_IFBLK | 0600, makedev(0xabc, 0xdef12)));
	CHECK_EQ(compare(STAT(dir, "device"), FULL_PATH), 0);
	MUST(mknodat(dir, "terminal", S_IFCHR | 0600, makedev(0xabc, 0xdef12)));
	CHECK_EQ(compare(STAT(dir, "terminal"), SHORT_PATH), 0);
	CHECK_EQ(batched[0].status.st_rdev, makedev(0xabc, 0xdef12));
}

CASE(links, ON_PATHS)
{
	const int dir = set_scene();

	MUST(symlinkat("file", dir, "link"));
	MUST(symlinkat("missing", dir, "dangling"));
	MUST(symlinkat("loop", dir, "loop"));
	CHECK_EQ(compare(LSTAT(dir, "link"), SHORT_PATH), 0);
	CHECK(S_ISLNK(batched[0].status.st_mode));
	CHECK_EQ(compare(STAT(dir, "link"), FULL_PATH), 0);
	CHECK(S_ISREG(batched[0].status.st_mode));
	CHECK_EQ(compare(READ(dir, "link"), FULL_PATH), TEXT_SIZE);
	CHECK_EQ(compare(STAT(dir, "dangling"), FULL_PATH), -ENOENT);
	CHECK_EQ(compare(READ(dir, "dangling"), FULL_PATH), -ENOENT);
	CHECK_EQ(compare(STAT(dir, "loop"), FULL_PATH), -ELOOP);
	CHECK_EQ(compare(READ(dir, "loop"), FULL_PATH), -ELOOP);
}

CASE(devices_sockets_and_directories, ON_PATHS)
{
	const int dir = set_scene();

	MUST(mknodat(dir, "null", S_IFCHR | 0666, makedev(1, 3)));
	MUST(mknodat(dir, "zero", S_IFCHR | 0666, makedev(1, 5)));
	MUST(mknodat(dir, "socket", S_IFSOCK | 0666, 0));
	MUST(mkdirat(dir, "directory", 0755));
	CHECK_EQ(compare(STAT(dir, "null"), EITHER_PATH), 0);
	CHECK_EQ(compare(STAT(dir, "socket"), EITHER_PATH), 0);
	CHECK_EQ(compare(STAT(dir, "directory"), SHORT_PATH), 0);
	CHECK_EQ(compare(READ(dir, "null"), FULL_PATH), 0);
	CHECK_EQ(compare(READ(dir, "zero"), FULL_PATH), ROOM);
	CHECK_EQ(compare(READ(dir, "socket"), FULL_PATH), -ENXIO);
	CHECK_EQ(compare(READ(dir, "directory"), FULL_PATH), -EISDIR);

	MUST(mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_NODEV, NULL));
	CHECK_EQ(compare(READ(dir, "null"), FULL_PATH), -EACCES);
}

static pid_t writer;

static void start_writer(void)
{
	writer = SPAWN(write_text("dir/fifo", TEXT));
}

static void report_writer(FILE *to)
{
	fprintf(to, "status %d", wait_status(writer));
}

CASE(fifo_is_opened_once, ON_PATHS)
{
	const int dir = set_scene();
	struct request request = READ(dir, "fifo");

	MUST(mkfifoat(dir, "fifo", 0666));
	CHECK_EQ(compare(STAT(dir, "fifo"), EITHER_PATH), 0);
	request.rows = 1;
	CHECK_STREQ(
		compare_watched(request, FULL_PATH, (struct watch){ start_writer, report_writer }),
		"status 0");
	CHECK_EQ(batched[0].values[FIRST_READ], TEXT_SIZE);
}

CASE(names_that_are_not_one_entry, ON_PATHS)
{
	static const struct {
		const char *name;
		long stat, read;
	} names[] = {
		{ ".", 0, -EISDIR },
		{ "..", 0, -EISDIR },
		{ "/", 0, -EISDIR },
		{ "", -ENOENT, -ENOENT },
		{ "./file", 0, TEXT_SIZE },
		{ "../dir/file", 0, TEXT_SIZE },
		{ "file/", -ENOTDIR, -ENOTDIR },
		{ "file/.", -ENOTDIR, -ENOTDIR },
		{ "/file", -ENOENT, -ENOENT },
	};
	const int dir = set_scene();

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		CHECK_EQ(compare(LSTAT(dir, names[i].name), FULL_PATH), names[i].stat);
		CHECK_EQ(compare(READ(dir, names[i].name), FULL_PATH), names[i].read);
	}
	CHECK_EQ(compare(LSTAT(dir, "missing"), EITHER_PATH), -ENOENT);
	CHECK_EQ(compare(READ(dir, "missing"), EITHER_PATH), -ENOENT);
}

CASE(odd_names, ON_PATHS)
{
	static const char *const names[] = { "...", ".a", "..a", " ", "\n", "\xff\xaf\x80", "\\" };
	const int dir = set_scene();

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		put_file(dir, names[i], names[i]);
		CHECK_EQ(compare(STAT(dir, names[i]), EITHER_PATH), 0);
		CHECK_EQ(compare(READ(dir, names[i]), EITHER_PATH), strlen(names[i]));
	}
}

/* Each name begins the longer ones, so one that is cut short finds a file of another size. */
CASE(names_of_each_length, ON_PATHS)
{
	static const int lengths[] = { 1,  7,  8,   9,	 15,  16,  17,	31,  32,  33,	63,
				       64, 65, 127, 128, 129, 254, 255, 256, 257, 4095, 4096 };
	static char name[PATH_MAX + 1];
	const int dir = set_scene();

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		const bool fits = lengths[i] <= NAME_MAX;
		const enum path path = !fits		 ? FULL_PATH
				       : lengths[i] < 32 ? SHORT_PATH
							 : EITHER_PATH;

		memset(name, 'n', lengths[i]);
		if (fits)
			put_file(dir, name, name);
		CHECK_EQ(compare(STAT(dir, name), path), fits ? 0 : -ENAMETOOLONG);
		CHECK_EQ(compare(READ(dir, name), path), fits ? lengths[i] : -ENAMETOOLONG);
	}
}

static void expect_in(long dir, enum path path, long error)
{
	CHECK_EQ(compare(STAT(dir, "file"), path), error);
	CHECK_EQ(compare(READ(dir, "file"), path), error ?: TEXT_SIZE);
}

CASE(kinds_of_directory_descriptor, ON_PATHS)
{
	const int dir = set_scene();

	MUST(symlink("dir", "link"));
	MUST(mkdir("removed", 0755));

	const int removed = open_directory("removed");

	MUST(rmdir("removed"));
	expect_in(removed, FULL_PATH, -ENOENT);
	expect_in(MUST(open("dir", O_PATH)), SHORT_PATH, 0);
	expect_in(MUST(open("link", O_PATH | O_NOFOLLOW)), FULL_PATH, -ENOTDIR);
	expect_in(MUST(open("dir/file", O_RDONLY)), FULL_PATH, -ENOTDIR);
	expect_in(-1, FULL_PATH, -EBADF);
	expect_in(999, FULL_PATH, -EBADF);
	expect_in(INT_MAX, FULL_PATH, -EBADF);
	/* The kernel takes the lower half. */
	expect_in(dir + (1L << 32), EITHER_PATH, 0);
	expect_in(AT_FDCWD - 1, FULL_PATH, -EBADF);
}

CASE(working_directory, ON_PATHS | ON_RING_WORKER)
{
	const int dir = set_scene();

	expect_in(AT_FDCWD, EITHER_PATH, -ENOENT);
	MUST(fchdir(dir));
	expect_in(AT_FDCWD, SHORT_PATH, 0);
	MUST(mkdir("removed", 0755));
	MUST(chdir("removed"));
	MUST(unlinkat(dir, "removed", AT_REMOVEDIR));
	expect_in(AT_FDCWD, FULL_PATH, -ENOENT);
	MUST(chdir("/proc"));
	expect_in(AT_FDCWD, FULL_PATH, -ENOENT);
}

CASE(link_is_read_into_any_room, ON_PATHS)
{
	static const long sizes[] = { 1, 3, 4, 5, 0, -1, 1L << 31, (1L << 32) + 2 };
	static char target[PATH_MAX];
	const int dir = set_scene();
	struct request request = READLINK(dir, "link");

	MUST(symlinkat("file", dir, "link"));
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const int size = (int)sizes[i];

		request.size = sizes[i];
		CHECK_EQ(compare(request, size > 0 ? SHORT_PATH : FULL_PATH), size <= 0	 ? -EINVAL
									      : size < 4 ? size
											 : 4);
	}
	MUST(symlinkat(memset(target, 'n', PATH_MAX - 1), dir, "long"));
	CHECK_EQ(compare(READLINK(dir, "long"), SHORT_PATH), PATH_MAX - 1);
	CHECK_EQ(compare(READLINK(dir, "file"), SHORT_PATH), -EINVAL);
}

CASE(every_flag, ON_PATHS)
{
	const int dir = set_scene();

	MUST(symlinkat("file", dir, "link"));
	for (int bit = 0; bit <= 32; bit++) {
		const long flag = 1L << bit;

		compare(REQUEST(CALL_STAT, dir, "link", flag), EITHER_PATH);
		compare(REQUEST(CALL_STAT, dir, "file", flag), EITHER_PATH);
		compare(ACCESS(dir, "file", flag), EITHER_PATH);
		compare(ACCESS2(dir, "link", X_OK, flag), EITHER_PATH);
		compare(REQUEST(CALL_OPEN, dir, "file", READ_FLAGS ^ flag), EITHER_PATH);
		if (flag == O_TRUNC) {
			CHECK_EQ(batched[0].values[FIRST_READ], 0);
			put_file(dir, "file", TEXT);
		}
	}
}

CASE(files_of_each_size, ON_PATHS)
{
	static const long sizes[] = { 0,    1,	      PAGE - 1, PAGE,	 PAGE + 1,
				      ROOM, ROOM + 1, 2 * ROOM, 3 * ROOM };
	const int dir = set_scene();

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const long size = sizes[i];
		struct request request = READ(dir, "file");

		put_file_of_size(dir, "file", size);
		CHECK_EQ(compare(request, size < ROOM ? SHORT_PATH : EITHER_PATH),
			 size < ROOM ? size : ROOM);
		if (size > ROOM)
			CHECK_EQ(batched[0].values[LEFT_DESCRIPTOR_FLAGS], FD_CLOEXEC);
		request.limit = PAGE;
		compare(request, EITHER_PATH);
	}
}

CASE(declined_paths_are_counted, ON_PATHS)
{
	const int dir = set_scene();

	MUST(symlinkat("file", dir, "link"));
	compare(STAT(dir, "link"), FULL_PATH);
	CHECK_GE(counter("short_stats_declined"), 1);
	CHECK_EQ(counter("short_reads_declined"), 0);
	compare(READ(dir, "link"), FULL_PATH);
	CHECK_GE(counter("short_reads_declined"), 1);
}

/* How many of so many stats of the file take the short path, after so many of a link. */
static long taken_after_declines(int dir, int declines, int stats)
{
	const long before = counter("short_stats");
	struct batchdev_batch *batch = batchdev_new();
	struct stat status;

	for (int i = 0; i < declines + stats; i++)
		ADD_CALL(batch, SYS_newfstatat, dir, (long)(i < declines ? "link" : "file"),
			 (long)&status);
	run_batch(batch);
	for (int i = 0; i < declines + stats; i++)
		CHECK_EQ(batchdev_get_result(batch, i), 0);
	batchdev_free(batch);
	return counter("short_stats") - before;
}

CASE(declines_in_a_row_bring_a_pause, ON_PATHS)
{
	const int dir = set_scene();

	MUST(symlinkat("file", dir, "link"));
	CHECK_EQ(taken_after_declines(dir, 3, 40), 40);
	CHECK_GE(taken_after_declines(dir, 4, 40), 40 - 31);
	/* A signal ends the submit, and with it the pause. */
	for (int tries = 1; taken_after_declines(dir, 4, 31); tries++)
		CHECK_LE(tries, 10);
}

CASE(feature_bit_is_set, ONCE_IN_GUEST)
{
	struct batchdev_info info = { 0 };

	MUST(ioctl(raw_open_unbound(), BATCHDEV_IOC_BIND, &info));
	CHECK(info.features & BATCHDEV_FEATURE_SHORT_PATHS);
}

CASE(parameter_turns_them_off, ON_PATHS)
{
	/* In a child, so that no failure leaves them off. */
	const int status = wait_status(SPAWN({
		const int dir = set_scene();

		expect_in(dir, SHORT_PATH, 0);
		write_text(PARAMETER, "0");
		expect_in(dir, FULL_PATH, 0);
		write_text(PARAMETER, "1");
		expect_in(dir, SHORT_PATH, 0);
	}));

	write_text(PARAMETER, "1");
	CHECK_EQ(status, 0);
}
