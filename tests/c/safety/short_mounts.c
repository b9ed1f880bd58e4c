// SPDX-License-Identifier: MIT
/* Short paths agree with direct calls on each kind of file system and mount. */

#include <linux/auto_fs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "support/short.h"

#define OVERFLOW_ID 65534

CASE(mounts_on_an_entry, ON_PATHS)
{
	const int dir = set_scene();

	put_file(AT_FDCWD, "cover", "cover");
	MUST(mount("cover", "dir/file", NULL, MS_BIND, NULL));
	expect_file(dir, "file", FULL_PATH, strlen("cover"));
	MUST(umount("dir/file"));
	expect_file(dir, "file", SHORT_PATH, TEXT_SIZE);

	MUST(mkdir("dir/point", 0755));
	MUST(mount("none", "dir/point", "tmpfs", 0, "mode=0711"));
	expect_file(dir, "point", FULL_PATH, -EISDIR);
}

CASE(directory_that_is_covered_or_detached, ON_PATHS)
{
	const int dir = set_scene();

	MUST(mount("none", "dir", "tmpfs", 0, NULL));
	put_file(AT_FDCWD, "dir/file", "cover");
	expect_file(dir, "file", SHORT_PATH, TEXT_SIZE);

	const int cover = open_directory("dir");

	MUST(umount2("dir", MNT_DETACH));
	expect_file(cover, "file", EITHER_PATH, strlen("cover"));
}

/* The entry is a mount point in one view of the directory, and not in the other. */
CASE(mount_in_another_view, ON_PATHS)
{
	const int dir = set_scene();

	MUST(mkdir("view", 0755));
	MUST(mount("dir", "view", NULL, MS_BIND, NULL));
	put_file(AT_FDCWD, "cover", "cover");
	MUST(mount("cover", "view/file", NULL, MS_BIND, NULL));
	expect_file(dir, "file", EITHER_PATH, TEXT_SIZE);
	expect_file(open_directory("view"), "file", FULL_PATH, strlen("cover"));
}

static volatile int *mount_requests;

/* Mounts a tmpfs on a direct trigger. Has nothing for any name under an indirect one. */
static void serve_automounts(const char *point, const char *type, volatile int *ready)
{
	union autofs_v5_packet_union packet;
	char options[128];
	int requests[2];

	/* The kernel knows the daemon by its process group. */
	MUST(setpgid(0, 0));
	MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	MUST(pipe(requests));
	snprintf(options, sizeof(options), "fd=%d,minproto=5,maxproto=5,%s", requests[1], type);
	MUST(mount("none", point, "autofs", 0, options));

	const int control = open_directory(point);

	*ready = true;
	while (MUST(read(requests[0], &packet, sizeof(packet)))) {
		const bool mounts = packet.hdr.type == autofs_ptype_missing_direct;

		++*mount_requests;
		if (mounts)
			MUST(mount("none", point, "tmpfs", 0, NULL));
		MUST(ioctl(control, mounts ? AUTOFS_IOC_READY : AUTOFS_IOC_FAIL,
			   packet.v5_packet.wait_queue_token));
	}
}

static void start_automounter(const char *point, const char *type)
{
	volatile int *ready = shared_memory(sizeof(*ready));

	mount_requests = shared_memory(sizeof(*mount_requests));
	MUST(mkdir(point, 0755));
	SPAWN(serve_automounts(point, type, ready));
	AWAIT(*ready);
}

static void forget_requests(void)
{
	*mount_requests = 0;
}

static void report_requests(FILE *to)
{
	fprintf(to, "%d", *mount_requests);
}

static void report_and_unmount(FILE *to)
{
	report_requests(to);
	if (*mount_requests)
		MUST(umount("dir/trigger"));
}

CASE(automount_on_an_entry, ON_PATHS)
{
	const struct watch watch = { forget_requests, report_and_unmount };
	const int dir = set_scene();

	start_automounter("dir/trigger", "direct");
	CHECK_STREQ(compare_watched(STAT(dir, "trigger"), FULL_PATH, watch), "0");
	CHECK_STREQ(compare_watched(READ(dir, "trigger"), FULL_PATH, watch), "1");
}

CASE(directory_of_automounts, ON_PATHS)
{
	const struct watch watch = { forget_requests, report_requests };

	set_scene();
	start_automounter("map", "indirect");

	const int map = open_directory("map");

	CHECK_STREQ(compare_watched(STAT(map, "key"), FULL_PATH, watch), "3");
	CHECK_STREQ(compare_watched(READ(map, "key"), FULL_PATH, watch), "3");
}

/* Remounting drops the names and inodes that nothing holds. */
static void empty_caches(void)
{
	MUST(mount(NULL, "ext4", NULL, MS_REMOUNT, NULL));
}

static void report_nothing(FILE *to)
{
	(void)to;
}

/* Its ID 0 is our 1000, and it has no other. */
static int new_user_namespace(void)
{
	const pid_t child = SPAWN(MUST(unshare(CLONE_NEWUSER)); raise(SIGSTOP));
	char path[64];

	AWAIT(thread_state(child) == 'T');
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	write_text(path, "0 1000 1");
	snprintf(path, sizeof(path), "/proc/%d/gid_map", child);
	write_text(path, "0 1000 1");
	snprintf(path, sizeof(path), "/proc/%d/ns/user", child);
	return MUST(open(path, O_RDONLY));
}

static void check_idmapped_view(void)
{
	struct mount_attr mapping = { .attr_set = MOUNT_ATTR_IDMAP,
				      .userns_fd = new_user_namespace() };
	const int view = MUST(open_tree(AT_FDCWD, "ext4", OPEN_TREE_CLONE));

	MUST(mount_setattr(view, "", AT_EMPTY_PATH, &mapping, sizeof(mapping)));
	put_file(AT_FDCWD, "ext4/unmapped", TEXT);
	MUST(chown("ext4/unmapped", 1000, 1000));
	MUST(chmod("ext4/unmapped", 0600));
	MUST(chmod("ext4/file", 0600));
	MUST(chmod("ext4", 0700));

	CHECK_EQ(compare(STAT(view, "file"), SHORT_PATH), 0);
	CHECK_EQ(batched[0].status.st_uid, 1000);
	CHECK_EQ(compare(STAT(view, "unmapped"), SHORT_PATH), 0);
	CHECK_EQ(batched[0].status.st_uid, OVERFLOW_ID);
	CHECK_EQ(compare(READ(view, "unmapped"), SHORT_PATH), -EACCES);
	CHECK_EQ(compare(ACCESS(view, "unmapped", W_OK), SHORT_PATH), -EACCES);

	MUST(setresuid(1000, 1000, 1000));
	expect_file(view, "file", SHORT_PATH, TEXT_SIZE);
	CHECK_EQ(compare(READ(view, "unmapped"), SHORT_PATH), -EACCES);
	CHECK_EQ(compare(ACCESS(view, "file", R_OK | W_OK), SHORT_PATH), 0);
	expect_missing(view, "missing", SHORT_PATH);
	MUST(fchdir(view));
	expect_file(AT_FDCWD, "file", SHORT_PATH, TEXT_SIZE);
}

/* One case, as an ext4 is slow to make, and 6.1 can't map the IDs of a tmpfs. */
CASE(ext4_warm_cold_and_idmapped, ON_RING)
{
	set_scene();

	const int dir = mount_ext4();

	expect_file(dir, "file", SHORT_PATH, TEXT_SIZE);
	expect_missing(dir, "missing", SHORT_PATH);
	CHECK_GE(counter("short_missing"), 1);
	put_file(dir, "missing", TEXT);
	expect_file(dir, "missing", SHORT_PATH, TEXT_SIZE);
	MUST(unlinkat(dir, "missing", 0));
	expect_missing(dir, "missing", SHORT_PATH);
	MUST(syncfs(dir));
	compare_watched(STAT(dir, "file"), EITHER_PATH,
			(struct watch){ empty_caches, report_nothing });
	CHECK_EQ(batched[0].status.st_size, TEXT_SIZE);
	empty_caches();
	CHECK_EQ(compare(READ(dir, "file"), EITHER_PATH), TEXT_SIZE);
	check_idmapped_view();
}

CASE(owners_in_a_user_namespace, ON_PATHS)
{
	const int dir = set_scene();

	put_file(dir, "mapped", TEXT);
	MUST(chown("dir/mapped", 1000, 1000));
	MUST(chmod("dir/mapped", 0));
	MUST(chown("dir/file", 5, 5));
	MUST(chmod("dir/file", 0));
	MUST(setns(new_user_namespace(), CLONE_NEWUSER));
	CHECK_EQ(compare(STAT(dir, "mapped"), SHORT_PATH), 0);
	CHECK_EQ(batched[0].status.st_uid, 0);
	CHECK_EQ(compare(STAT(dir, "file"), SHORT_PATH), 0);
	CHECK_EQ(batched[0].status.st_gid, OVERFLOW_ID);
	CHECK_EQ(compare(READ(dir, "mapped"), SHORT_PATH), TEXT_SIZE);
	CHECK_EQ(compare(READ(dir, "file"), SHORT_PATH), -EACCES);
}

CASE(procfs_and_sysfs, ON_PATHS)
{
	set_scene();
	MUST(prctl(PR_SET_NAME, "name"));

	const pid_t child = SPAWN(pause());
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d", child);

	const int process = open_directory(path);

	expect_file(process, "comm", FULL_PATH, strlen("name\n"));
	CHECK_EQ(compare(STAT(process, "cwd"), FULL_PATH), 0);
	MUST(kill(child, SIGKILL));
	expect_death(child, SIGKILL);
	/* The name is still cached, and no longer good. */
	CHECK(compare(STAT(process, "comm"), FULL_PATH) < 0);
	CHECK(compare(READ(process, "comm"), FULL_PATH) < 0);

	expect_file(open_directory("/proc/sys/kernel"), "ostype", FULL_PATH, strlen("Linux\n"));
	expect_file(open_directory("/sys/class/mem/null"), "dev", FULL_PATH, strlen("1:3\n"));
}
