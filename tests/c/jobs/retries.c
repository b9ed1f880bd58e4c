// SPDX-License-Identifier: MIT
/* A file system that answers EINTR every time, with no signal, makes no job spin for ever. */

#include "jobs.h"
#include "support/fuse_mock.h"
#include "support/process.h"

static void mount_with(const char *quirk)
{
	FUSE_MOCK("m", quirk);
	put(&(struct batchdev_file){ "m.backing/file", "old", 3 });
	files[0] = (struct batchdev_file){ paths[0] = "m/file", "new", 3 };
	alarm(PATIENCE_MS / 1000);
}

CASE(open_is_given_up, ON_BACKENDS_IN_GUEST)
{
	mount_with("--fail=open:4");
	CHECK_EQ(read_files(1, NULL), 0);
	CHECK_LE(received.sizes[0], -1);
}

CASE(write_is_given_up, ON_BACKENDS_IN_GUEST)
{
	mount_with("--fail=write:4");
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 1, 0666, BATCHDEV_WRITE_ATOMIC, errors, NULL),
		 0);
	CHECK_LE(errors[0], -1);
	CHECK_STREQ(read_text("m/file"), "old");
}

CASE(a_few_interruptions_are_no_failure, ON_BACKENDS_IN_GUEST)
{
	mount_with("--fail=read:4:5");
	CHECK_EQ(read_files(1, NULL), 0);
	CHECK_STREQ(received.data[0], "old");
}
