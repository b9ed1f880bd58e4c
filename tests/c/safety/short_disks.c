// SPDX-License-Identifier: MIT
/*
 * Short paths agree with direct calls on the file systems that are slow to load, and which the
 * debug kernel lacks. `make test-disks` runs these.
 */

#include <dirent.h>
#include <limits.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fscrypt.h>
#include <sys/ioctl.h>

#include "support/short.h"

/* The least that mkfs.xfs takes. The image is sparse. */
#define IMAGE_SIZE (300L << 20)

static int mount_large_disk(const char *type)
{
	set_scene();
	put_file(AT_FDCWD, "image", "");
	MUST(truncate("image", IMAGE_SIZE));
	return mount_disk(type, "image");
}

static void check_entries(int dir)
{
	expect_file(dir, "file", SHORT_PATH, TEXT_SIZE);
	MUST(symlinkat("file", dir, "link"));
	CHECK_EQ(compare(LSTAT(dir, "link"), SHORT_PATH), 0);
	CHECK_EQ(compare(STAT(dir, "link"), FULL_PATH), 0);
	CHECK_EQ(compare(READ(dir, "link"), FULL_PATH), TEXT_SIZE);
	put_file_of_size(dir, "long", 3 * ROOM);
	/* Or writeback could change its blocks between two stats. */
	MUST(syncfs(dir));
	CHECK_EQ(compare(READ(dir, "long"), EITHER_PATH), ROOM);
	CHECK_EQ(compare(STAT(dir, "long"), SHORT_PATH), 0);
	MUST(unlinkat(dir, "long", 0));
	expect_missing(dir, "long", SHORT_PATH);
}

CASE(xfs, ON_RING)
{
	check_entries(mount_large_disk("xfs"));
}

CASE(btrfs_and_a_subvolume, ON_RING)
{
	const int dir = mount_large_disk("btrfs");
	struct btrfs_ioctl_vol_args subvolume = { .name = "subvolume" };
	struct stat top;

	check_entries(dir);
	/* It has a device number of its own, though it is no mount. */
	MUST(ioctl(dir, BTRFS_IOC_SUBVOL_CREATE, &subvolume));
	MUST(fstat(dir, &top));
	CHECK_EQ(compare(STAT(dir, "subvolume"), SHORT_PATH), 0);
	CHECK(batched[0].status.st_dev != top.st_dev);
	MUST(ioctl(dir, BTRFS_IOC_SNAP_DESTROY, &subvolume));
	expect_missing(dir, "subvolume", EITHER_PATH);
}

CASE(ext4_that_folds_case, ON_RING)
{
	set_scene();
	MUST(mkdirat(mount_disk("ext4", "-b 4096 -O casefold image 8M"), "folded", 0755));

	const int dir = open_directory("ext4/folded");
	int flags;

	MUST(ioctl(dir, FS_IOC_GETFLAGS, &flags));
	flags |= FS_CASEFOLD_FL;
	MUST(ioctl(dir, FS_IOC_SETFLAGS, &flags));
	expect_missing(dir, "FILE", FULL_PATH);
	put_file(dir, "file", TEXT);
	expect_file(dir, "file", FULL_PATH, TEXT_SIZE);
	expect_file(dir, "FILE", FULL_PATH, TEXT_SIZE);
}

static struct fscrypt_key_specifier add_key(int top)
{
	union {
		struct fscrypt_add_key_arg key;
		char room[sizeof(struct fscrypt_add_key_arg) + FSCRYPT_MAX_KEY_SIZE];
	} request = { .room = { 0 } };

	request.key.key_spec.type = FSCRYPT_KEY_SPEC_TYPE_IDENTIFIER;
	request.key.raw_size = FSCRYPT_MAX_KEY_SIZE;
	MUST(ioctl(top, FS_IOC_ADD_ENCRYPTION_KEY, &request));
	return request.key.key_spec;
}

static void find_only_name(const char *path, char name[NAME_MAX + 1])
{
	DIR *entries = opendir(path);

	CHECK(entries);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (entry->d_type == DT_REG)
			snprintf(name, NAME_MAX + 1, "%s", entry->d_name);
	}
	closedir(entries);
}

/* Without the key a file goes by a coded name, which stays cached when the key comes back. */
CASE(ext4_that_is_encrypted, ON_RING)
{
	set_scene();

	const int top = mount_disk("ext4", "-b 4096 -O encrypt image 8M");
	struct fscrypt_remove_key_arg removal = { .key_spec = add_key(top) };
	struct fscrypt_policy_v2 policy = { .version = FSCRYPT_POLICY_V2,
					    .contents_encryption_mode = FSCRYPT_MODE_AES_256_XTS,
					    .filenames_encryption_mode = FSCRYPT_MODE_AES_256_CTS };
	char coded[NAME_MAX + 1] = "";

	MUST(mkdirat(top, "locked", 0755));

	int dir = open_directory("ext4/locked");

	memcpy(policy.master_key_identifier, removal.key_spec.u.identifier,
	       sizeof(policy.master_key_identifier));
	MUST(ioctl(dir, FS_IOC_SET_ENCRYPTION_POLICY, &policy));
	put_file(dir, "file", TEXT);
	expect_file(dir, "file", EITHER_PATH, TEXT_SIZE);
	MUST(close(dir));

	MUST(ioctl(top, FS_IOC_REMOVE_ENCRYPTION_KEY, &removal));
	dir = open_directory("ext4/locked");
	find_only_name("ext4/locked", coded);
	expect_missing(dir, "file", EITHER_PATH);
	CHECK_EQ(compare(STAT(dir, coded), FULL_PATH), 0);
	CHECK_EQ(compare(READ(dir, coded), FULL_PATH), -ENOKEY);

	add_key(top);
	expect_missing(dir, coded, EITHER_PATH);
	expect_file(dir, "file", EITHER_PATH, TEXT_SIZE);
}
