// SPDX-License-Identifier: MIT
/* A FUSE server is asked the same for a batch as for direct calls, and its errors come through. */

#include "support/fuse_mock.h"
#include "support/short.h"

static void empty_log(void)
{
	MUST(truncate("log", 0));
}

static void report_log(FILE *to)
{
	FILE *log = fopen("log", "r");
	char call[32];

	CHECK(log);
	while (fscanf(log, "%31s", call) == 1)
		fprintf(to, "%s ", call);
	fclose(log);
}

static int open_mock_with_file(void)
{
	put_file(AT_FDCWD, "fuse.backing/file", TEXT);
	return open_directory("fuse");
}

CASE(server_is_asked_the_same, ON_PATHS)
{
	const struct watch watch = { empty_log, report_log };

	set_scene();
	FUSE_MOCK("fuse", "--log=log");

	const int dir = open_mock_with_file();

	/* The first look-up of a name differs from those that follow. */
	MUST(faccessat(dir, "file", F_OK, 0));
	CHECK_GE(count_occurrences(compare_watched(STAT(dir, "file"), FULL_PATH, watch), "stat"),
		 ROWS);
	CHECK_EQ(count_occurrences(compare_watched(READ(dir, "file"), FULL_PATH, watch), "open"),
		 ROWS);
	/* Behind the kernel's back, while it has the name cached. */
	MUST(unlink("fuse.backing/file"));
	CHECK_EQ(compare(STAT(dir, "file"), FULL_PATH), -ENOENT);
	CHECK_EQ(compare(READ(dir, "file"), FULL_PATH), -ENOENT);
}

CASE(error_at_the_close, ON_PATHS)
{
	char failure[32];

	snprintf(failure, sizeof(failure), "--fail=close:%d", EDQUOT);
	set_scene();
	FUSE_MOCK("fuse", failure);
	CHECK_EQ(compare(READ(open_mock_with_file(), "file"), FULL_PATH), TEXT_SIZE);
	CHECK_EQ(batched[0].values[CLOSE], -EDQUOT);
}
