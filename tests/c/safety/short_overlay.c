// SPDX-License-Identifier: MIT
/* Short paths agree with direct calls on what only an overlay has. */

#include <stdlib.h>
#include <sys/xattr.h>

#include "support/fuse_mock.h"
#include "support/short_meddler.h"

#define LONGER_TEXT "what the file holds, once it is copied up"

/* The overlay is at "top", and this is "dir" in it, since its root takes no short path. */
#define MERGED "top/dir"

/* Make the scene's directory that of the layer "lower". */
static int set_lower_scene(void)
{
	const int lower = set_scene();

	MUST(mkdir("lower", 0755));
	MUST(rename("dir", "lower/dir"));
	return lower;
}

static long try_overlay(const char *options)
{
	char all[256];

	MUST(mkdir("upper", 0755));
	MUST(mkdir("work", 0755));
	MUST(mkdir("top", 0755));
	snprintf(all, sizeof(all), "upperdir=upper,workdir=work,%s", options);
	return OR_ERRNO(mount("none", "top", "overlay", 0, all));
}

static int mount_overlay(const char *options)
{
	CHECK_EQ(try_overlay(options), 0);
	return open_directory(MERGED);
}

/* So that what was changed is looked up afresh in the layers. */
static void empty_cache(void)
{
	MUST(mount(NULL, "top", NULL, MS_REMOUNT, NULL));
}

CASE(copy_up_and_whiteouts, ON_PATHS)
{
	const int lower = set_lower_scene();

	put_file(lower, "deleted", TEXT);
	MUST(symlinkat("file", lower, "link"));

	const int merged = mount_overlay("lowerdir=lower");

	expect_file(merged, "file", SHORT_PATH, TEXT_SIZE);
	CHECK_EQ(compare(READLINK(merged, "link"), SHORT_PATH), strlen("file"));
	CHECK_EQ(compare(ACCESS(merged, "file", W_OK), SHORT_PATH), 0);
	expect_missing(lower, "../../upper/dir/file", FULL_PATH);
	expect_missing(merged, "missing", SHORT_PATH);

	put_file(merged, "file", LONGER_TEXT);
	MUST(unlinkat(merged, "deleted", 0));
	for (int round = 0; round < 2; round++) {
		expect_file(merged, "file", SHORT_PATH, strlen(LONGER_TEXT));
		expect_missing(merged, "deleted", SHORT_PATH);
		empty_cache();
	}
	put_file(merged, "deleted", "again");
	expect_file(merged, "deleted", SHORT_PATH, strlen("again"));
}

CASE(redirects_and_opaque_directories, ON_PATHS)
{
	set_lower_scene();
	MUST(mkdir("lower/dir/old", 0755));
	MUST(rename("lower/dir/file", "lower/dir/old/file"));

	const int merged = mount_overlay("lowerdir=lower,redirect_dir=on");

	MUST(renameat(merged, "old", merged, "new"));
	expect_missing(merged, "old", SHORT_PATH);
	MUST(mkdirat(merged, "old", 0755));
	empty_cache();
	expect_file(open_directory(MERGED "/new"), "file", SHORT_PATH, TEXT_SIZE);
	expect_missing(open_directory(MERGED "/old"), "file", SHORT_PATH);
}

CASE(metacopy, ON_PATHS)
{
	set_lower_scene();

	const int merged = mount_overlay("lowerdir=lower,metacopy=on");

	MUST(fchmodat(merged, "file", 0600, 0));
	MUST(renameat(merged, "file", merged, "moved"));
	MUST(getxattr("upper/dir/moved", "trusted.overlay.metacopy", NULL, 0));
	empty_cache();
	CHECK_EQ(compare(STAT(merged, "moved"), SHORT_PATH), 0);
	CHECK_EQ(compare(READ(merged, "moved"), EITHER_PATH), TEXT_SIZE);
	CHECK(!memcmp(batched[0].buffer, TEXT, TEXT_SIZE));
	MUST(setresuid(NOBODY, NOBODY, NOBODY));
	CHECK_EQ(compare(READ(merged, "moved"), EITHER_PATH), -EACCES);
}

static void rewrite_file(void)
{
	put_file(AT_FDCWD, MERGED "/file", LONGER_TEXT);
}

CASE(copy_up_while_the_file_is_held, ON_PATHS)
{
	set_lower_scene();

	const struct request request = READ(mount_overlay("lowerdir=lower"), "file");

	prepare_to_meddle();
	compare(request, SHORT_PATH);
	run_batched(request, SHORT_PATH, during_second_row(rewrite_file));
	CHECK_EQ(batched[1].values[FIRST_READ], TEXT_SIZE);
	CHECK_EQ(batched[1].values[SECOND_READ], strlen(LONGER_TEXT) - TEXT_SIZE);
	CHECK(!memcmp(batched[1].spill, &LONGER_TEXT[TEXT_SIZE], strlen(LONGER_TEXT) - TEXT_SIZE));
}

CASE(directory_that_may_be_remote, ON_PATHS)
{
	set_lower_scene();
	FUSE_MOCK("fuse");
	MUST(mkdir("fuse.backing/dir", 0755));
	put_file(AT_FDCWD, "lower/file", TEXT);

	/* The file itself is local. */
	expect_file(mount_overlay("lowerdir=fuse:lower"), "file", FULL_PATH, TEXT_SIZE);
	expect_file(open_directory("top"), "file", FULL_PATH, TEXT_SIZE);
}

CASE(layer_on_fuse_is_revalidated, ON_PATHS)
{
	set_lower_scene();
	FUSE_MOCK("fuse");
	put_file(AT_FDCWD, "fuse.backing/remote", TEXT);

	const int merged = mount_overlay("lowerdir=lower:fuse,metacopy=on");

	/* Into a directory that is local, while its data stays where it is. */
	MUST(rename("top/remote", MERGED "/remote"));
	empty_cache();
	expect_file(merged, "file", SHORT_PATH, TEXT_SIZE);
	expect_file(merged, "remote", FULL_PATH, TEXT_SIZE);
	CHECK_EQ(compare(ACCESS(merged, "remote", R_OK), FULL_PATH), 0);
	/* Behind the kernel's back, while it has the name cached. */
	MUST(unlink("fuse.backing/remote"));
	CHECK(compare(STAT(merged, "remote"), FULL_PATH) < 0);
	CHECK(compare(READ(merged, "remote"), FULL_PATH) < 0);
}

/* With userxattr, this is what marks a file whose data is in another layer. */
CASE(metacopy_in_the_users_attributes, ON_PATHS)
{
	set_lower_scene();

	const long error = OR_ERRNO(setxattr("lower/dir/file", "user.overlay.metacopy", "", 0, 0));

	/* Linux 6.1 has neither such layers nor such attributes on a tmpfs. */
	if (error == -EOPNOTSUPP && !strcmp(getenv("BATCHDEV_GUEST") ?: "", "6.1"))
		return;
	CHECK_EQ(error, 0);
	CHECK_EQ(compare(READ(mount_overlay("lowerdir=lower"), "file"), FULL_PATH), TEXT_SIZE);
}

/*
 * Returns an overlay whose "file" has its data on a FUSE mock with this switch. That layer is
 * looked up only at the open, so until then nothing in the entry shows that it is remote.
 */
static int mount_with_data_layer(const char *quirk)
{
	set_lower_scene();
	FUSE_MOCK("fuse", quirk);
	put_file(AT_FDCWD, "fuse.backing/data", TEXT);
	put_file_of_size(AT_FDCWD, "lower/dir/file", TEXT_SIZE);
	MUST(setxattr("lower/dir/file", "trusted.overlay.metacopy", "", 0, 0));
	MUST(setxattr("lower/dir/file", "trusted.overlay.redirect", "/data", strlen("/data"), 0));

	const long error = try_overlay("lowerdir=lower::fuse,metacopy=on");

	/* They came in 6.5. */
	if (error == -EINVAL && !strcmp(getenv("BATCHDEV_GUEST") ?: "", "6.1"))
		exit(0);
	CHECK_EQ(error, 0);
	MUST(access(MERGED "/file", F_OK));
	return open_directory(MERGED);
}

static int mount_with_failing_data_layer(const char *call, int error, const char *times)
{
	char quirk[64];

	snprintf(quirk, sizeof(quirk), "--fail=%s:%d%s", call, error, times);
	return mount_with_data_layer(quirk);
}

CASE(data_only_layer, ON_PATHS)
{
	const int merged = mount_with_data_layer("--cache");

	CHECK_EQ(compare(STAT(merged, "file"), SHORT_PATH), 0);
	CHECK_EQ(compare(READ(merged, "file"), FULL_PATH), TEXT_SIZE);
	CHECK(!memcmp(batched[0].buffer, TEXT, TEXT_SIZE));
	/* Now the entry has that layer's flags. */
	expect_file(merged, "file", FULL_PATH, TEXT_SIZE);
	expect_missing(merged, "data", SHORT_PATH);
}

CASE(data_that_is_missing, ON_PATHS)
{
	const int merged = mount_with_data_layer("--cache");

	MUST(unlink("fuse.backing/data"));
	CHECK_EQ(compare(READ(merged, "file"), FULL_PATH), -EIO);
}

/* A direct open makes two attempts, so the third, which would succeed, is the second row's. */
CASE(data_layer_that_is_stale_twice, ON_PATHS)
{
	const int merged = mount_with_failing_data_layer("open", ESTALE, ":2");

	run_batched(READ(merged, "file"), FULL_PATH, NULL);
	CHECK_EQ(batched[0].values[STAT_OR_OPEN], -ESTALE);
	CHECK_EQ(batched[1].values[FIRST_READ], TEXT_SIZE);
}

CASE(data_layer_whose_close_is_interrupted, ON_PATHS)
{
	const int merged = mount_with_failing_data_layer("close", EINTR, "");

	CHECK_EQ(compare(READ(merged, "file"), FULL_PATH), TEXT_SIZE);
	CHECK_EQ(batched[0].values[CLOSE], -EINTR);
}
