// SPDX-License-Identifier: MIT
/* Short paths are refused what direct calls are: by modes, ACLs, capabilities and Landlock. */

#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/xattr.h>

#include "support/short.h"

#define GROUP 4242

enum verdict {
	ALLOWED,
	NO_READ,
	NO_SEARCH,
};

static void expect_verdict(int dir, enum verdict verdict)
{
	const bool finds = verdict != NO_SEARCH, reads = verdict == ALLOWED;

	CHECK_EQ(compare(STAT(dir, "file"), SHORT_PATH), finds ? 0 : -EACCES);
	CHECK_EQ(compare(STAT(dir, "missing"), EITHER_PATH), finds ? -ENOENT : -EACCES);
	CHECK_EQ(compare(READ(dir, "file"), SHORT_PATH), reads ? TEXT_SIZE : -EACCES);
	CHECK_EQ(compare(ACCESS2(dir, "file", R_OK, AT_EACCESS), SHORT_PATH), reads ? 0 : -EACCES);
}

/* Only the file-system IDs change, which drops the capabilities over files. */
static void expect_for_nobody(int dir, enum verdict verdict)
{
	MUST(setgroups(1, &(gid_t){ GROUP }));
	setfsgid(NOBODY);
	setfsuid(NOBODY);
	expect_verdict(dir, verdict);
	setfsuid(0);
	setfsgid(0);
}

CASE(modes, ON_PATHS)
{
	static const struct {
		uid_t owner;
		gid_t group;
		mode_t directory, file;
		enum verdict verdict;
	} scenes[] = {
		{ 0, 0, 0001, 0004, ALLOWED },	     { 0, 0, 0776, 0777, NO_SEARCH },
		{ 0, 0, 0777, 0773, NO_READ },	     { 0, GROUP, 0010, 0040, ALLOWED },
		{ 0, GROUP, 0767, 0777, NO_SEARCH }, { 0, GROUP, 0777, 0737, NO_READ },
		{ NOBODY, 0, 0100, 0400, ALLOWED },  { NOBODY, 0, 0677, 0777, NO_SEARCH },
		{ NOBODY, 0, 0777, 0377, NO_READ },
	};
	const int dir = set_scene();

	for (size_t i = 0; i < COUNT_OF(scenes); i++) {
		MUST(chown("dir", scenes[i].owner, scenes[i].group));
		MUST(chown("dir/file", scenes[i].owner, scenes[i].group));
		MUST(chmod("dir", scenes[i].directory));
		MUST(chmod("dir/file", scenes[i].file));
		expect_for_nobody(dir, scenes[i].verdict);
	}
}

CASE(absolute_path_needs_no_right_to_the_directory, ON_PATHS)
{
	const int dir = set_scene();

	MUST(fchmod(dir, 0700));
	setfsuid(NOBODY);
	CHECK_EQ(compare(STAT(dir, "/"), FULL_PATH), 0);
	CHECK_EQ(compare(READ(dir, "/"), FULL_PATH), -EISDIR);
	CHECK_EQ(compare(STAT(dir, ""), FULL_PATH), -ENOENT);
	CHECK_EQ(compare(STAT(dir, "../dir"), FULL_PATH), -EACCES);
}

static void set_acl(const char *path, uint16_t for_nobody, uint16_t for_others)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = { { POSIX_ACL_XATTR_VERSION },
		  { { ACL_USER_OBJ, 7, 0 },
		    { ACL_USER, for_nobody, NOBODY },
		    { ACL_GROUP_OBJ, for_others, 0 },
		    { ACL_MASK, 7, 0 },
		    { ACL_OTHER, for_others, 0 } } };

	MUST(setxattr(path, "system.posix_acl_access", &acl, sizeof(acl), 0));
}

CASE(acls, ON_PATHS)
{
	const int dir = set_scene();

	set_acl("dir", ACL_EXECUTE, 0);
	set_acl("dir/file", ACL_READ, 0);
	expect_for_nobody(dir, ALLOWED);
	set_acl("dir/file", ACL_WRITE, 7);
	expect_for_nobody(dir, NO_READ);
	set_acl("dir", ACL_READ, 7);
	expect_for_nobody(dir, NO_SEARCH);
}

static void use_capabilities(uint32_t effective)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	MUST(syscall(SYS_capget, &header, sets));
	sets[0].effective = effective;
	sets[1].effective = 0;
	MUST(syscall(SYS_capset, &header, sets));
}

CASE(capabilities, ON_PATHS)
{
	const int dir = set_scene();

	MUST(chmod("dir/file", 0));
	MUST(chmod("dir", 0));
	use_capabilities(0);
	expect_verdict(dir, NO_SEARCH);
	use_capabilities(1U << CAP_DAC_READ_SEARCH);
	expect_verdict(dir, ALLOWED);
	use_capabilities(1U << CAP_DAC_OVERRIDE);
	expect_verdict(dir, ALLOWED);
}

/* Only the file's owner and its group may read it, and both are root's. */
static void expect_access(int dir, enum path path, long real, long effective)
{
	struct request old_call = ACCESS(dir, "file", R_OK);

	/* It has no such argument. */
	old_call.flags = AT_EACCESS;
	CHECK_EQ(compare(old_call, path), real);
	CHECK_EQ(compare(ACCESS2(dir, "file", R_OK, 0), path), real);
	CHECK_EQ(compare(ACCESS2(dir, "file", R_OK, AT_EACCESS), SHORT_PATH), effective);
}

CASE(real_against_effective_ids, ON_PATHS)
{
	const int dir = set_scene();

	MUST(chmod("dir/file", 0440));
	MUST(setgroups(0, NULL));
	expect_access(dir, SHORT_PATH, 0, 0);
	MUST(setresgid(NOBODY, NOBODY, 0));
	MUST(setresuid(NOBODY, 0, 0));
	use_capabilities(0);
	expect_access(dir, FULL_PATH, -EACCES, 0);
	MUST(setresuid(NOBODY, NOBODY, 0));
	expect_access(dir, SHORT_PATH, -EACCES, -EACCES);
	MUST(setresgid(NOBODY, 0, 0));
	expect_access(dir, FULL_PATH, -EACCES, 0);
	MUST(setresgid(NOBODY, NOBODY, 0));
	MUST(setresuid(0, NOBODY, 0));
	expect_access(dir, FULL_PATH, 0, -EACCES);
}

CASE(real_user_decides_the_capabilities, ON_PATHS)
{
	const int dir = set_scene();

	MUST(chmod("dir/file", 0));
	use_capabilities(0);
	expect_access(dir, FULL_PATH, 0, -EACCES);
	use_capabilities(1U << CAP_SETUID);
	MUST(setresuid(NOBODY, NOBODY, 0));
	use_capabilities(1U << CAP_DAC_OVERRIDE);
	expect_access(dir, FULL_PATH, -EACCES, 0);
}

CASE(access_on_restricted_mounts, ON_PATHS)
{
	const int dir = set_scene();

	MUST(chmod("dir/file", 0755));
	MUST(mkfifoat(dir, "fifo", 0666));
	MUST(mkdirat(dir, "directory", 0755));
	CHECK_EQ(compare(ACCESS(dir, "file", R_OK | W_OK | X_OK), SHORT_PATH), 0);
	CHECK_EQ(compare(ACCESS(dir, "fifo", X_OK), SHORT_PATH), -EACCES);
	MUST(mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_NOEXEC | MS_RDONLY, NULL));
	CHECK_EQ(compare(ACCESS(dir, "file", F_OK), SHORT_PATH), 0);
	CHECK_EQ(compare(ACCESS(dir, "file", X_OK), FULL_PATH), -EACCES);
	CHECK_EQ(compare(ACCESS(dir, "directory", X_OK), SHORT_PATH), 0);
	CHECK_EQ(compare(ACCESS(dir, "file", W_OK), FULL_PATH), -EROFS);
	CHECK_EQ(compare(ACCESS(dir, "fifo", W_OK), FULL_PATH), 0);
}

static int new_ruleset_to_read_only(const char *path)
{
	const struct landlock_ruleset_attr handled = { LANDLOCK_ACCESS_FS_READ_FILE };
	const struct landlock_path_beneath_attr rule = { LANDLOCK_ACCESS_FS_READ_FILE,
							 MUST(open(path, O_PATH)) };
	const int ruleset =
		MUST(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));

	MUST(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0));
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return ruleset;
}

CASE(landlock, ON_PATHS)
{
	const int dir = set_scene();

	/* The same file, by a path that no rule covers. */
	MUST(mkdir("outside", 0755));
	MUST(link("dir/file", "outside/file"));
	MUST(syscall(SYS_landlock_restrict_self, new_ruleset_to_read_only("dir"), 0));
	expect_verdict(dir, ALLOWED);
	CHECK_EQ(compare(STAT(open_directory("outside"), "file"), SHORT_PATH), 0);
	CHECK_EQ(compare(READ(open_directory("outside"), "file"), EITHER_PATH), -EACCES);
}

/* A row, the call, and the row again, which must be refused although the first was not. */
static void expect_refusal_after(struct request request, long nr, long first, long second)
{
	struct batchdev_batch *batch = batchdev_new();
	int before[CLOSE + 1], after[CLOSE + 1];

	add_row(batch, request, &batched[0], before);
	add_row(batch, request, &batched[0], before);

	const int change = ADD_CALL(batch, nr, first, second);

	add_row(batch, request, &batched[1], after);
	run_batch(batch);
	run_directly(request, NULL);
	CHECK_GE(batchdev_get_result(batch, before[STAT_OR_OPEN]), 0);
	CHECK_GE(batchdev_get_result(batch, change), 0);
	CHECK_EQ(batchdev_get_result(batch, after[STAT_OR_OPEN]), -EACCES);
	CHECK_EQ(direct[0].values[STAT_OR_OPEN], -EACCES);
	CHECK(!memcmp(batched[1].buffer, direct[0].buffer, ROOM));
	batchdev_free(batch);
}

CASE(rights_lost_within_a_batch, ON_PATHS)
{
	const int dir = set_scene();
	const struct request requests[] = { STAT(dir, "file"), READ(dir, "file"),
					    ACCESS2(dir, "file", F_OK, AT_EACCESS),
					    READLINK(dir, "link") };

	MUST(symlinkat("file", dir, "link"));
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		MUST(fchown(dir, 0, 0));
		MUST(fchmod(dir, 0700));
		expect_refusal_after(requests[i], SYS_setfsuid, NOBODY, 0);
		setfsuid(0);
		MUST(fchown(dir, NOBODY, 0));
		setfsuid(NOBODY);
		expect_refusal_after(requests[i], SYS_fchmod, dir, 0600);
		setfsuid(0);
	}
	MUST(mkdir("elsewhere", 0755));
	expect_refusal_after(READ(dir, "file"), SYS_landlock_restrict_self,
			     new_ruleset_to_read_only("elsewhere"), 0);
	CHECK_GE(counter("short_stats"), 1);
	CHECK_GE(counter("short_reads"), 1);
}
