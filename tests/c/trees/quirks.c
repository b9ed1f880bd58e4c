// SPDX-License-Identifier: MIT
/* Trees on odd file systems, and trees that others remove meanwhile. */

#include <signal.h>

#include "support/fuse_mock.h"
#include "trees.h"

#define FILES 3000

CASE(rmtree_where_offsets_shift, ON_BACKENDS_IN_GUEST)
{
	char name[16];

	FUSE_MOCK("m", "--shifting-offsets");

	const int top = make_directory(AT_FDCWD, "m.backing/top");

	for (int i = 0; i < FILES; i++) {
		snprintf(name, sizeof(name), "%d", i);
		MUST(mknodat(top, name, S_IFREG | 0644, 0));
	}
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "m/top", NULL, NULL, NULL, NULL), 0);
	CHECK(!file_exists("m.backing/top"));
}

CASE(listings_without_types, ON_BACKENDS_IN_GUEST)
{
	FUSE_MOCK("m", "--shifting-offsets", "--no-d-type");
	make_deep_tree("m.backing/top", 3);
	make_file(AT_FDCWD, "m.backing/top/down/file", 1);
	check_all_jobs("m/top", 10);
}

CASE(directory_that_is_never_empty_is_given_up, ON_BACKENDS_IN_GUEST)
{
	FUSE_MOCK("m", "--fail=rmdir:39");
	make_deep_tree("m.backing/top", 2);
	alarm(PATIENCE_MS / 1000);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "m/top", NULL, NULL, NULL, NULL), -ENOTEMPTY);
}

static volatile int overtaken;

static void overtake(int signal)
{
	CHECK_EQ(signal, SIGIO);
	expect_success(
		SPAWN(CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL), 0)));
	overtaken++;
}

/* The kernel's signal lets another process remove the whole tree between two of our calls. */
CASE(rmtree_overtaken_by_another, ON_BACKENDS)
{
	const struct {
		const char *directory;
		int event;
	} moments[] = { { "top", DN_ACCESS },
			{ "top/down", DN_ACCESS },
			{ "top/down", DN_DELETE } };

	handle_signal(SIGIO, overtake, 0);
	for (size_t i = 0; i < COUNT_OF(moments); i++) {
		make_deep_tree("top", 3);
		MUST(fcntl(MUST(open(moments[i].directory, O_RDONLY)), F_NOTIFY, moments[i].event));
		CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL), 0);
		CHECK_EQ(overtaken, i + 1);
		CHECK(!file_exists("top"));
	}
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL), -ENOENT);
}
