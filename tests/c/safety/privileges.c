// SPDX-License-Identifier: MIT
/* A batch has the privileges and limits that its thread has at each op, and no others. */

#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

static int new_ruleset_without_mkdir(void)
{
	const struct landlock_ruleset_attr rules = { LANDLOCK_ACCESS_FS_MAKE_DIR };

	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return MUST(syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0));
}

/* The batch so far takes away the right to make a directory here, or it is gone already. */
static void expect_mkdir_denied(struct batchdev_batch *batch)
{
	const int denied = ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"denied", 0700);

	run_batch(batch);
	CHECK_EQ(batchdev_first_failure(batch), denied);
	CHECK_EQ(batchdev_get_result(batch, denied), -EACCES);
	CHECK(!file_exists("denied"));
}

static void expect_direct_mkdir(int result)
{
	CHECK_EQ(OR_ERRNO(mkdir("direct", 0700)), result);
}

CASE(landlock_set_before, ON_PATHS | ON_RING_WORKER)
{
	MUST(syscall(SYS_landlock_restrict_self, new_ruleset_without_mkdir(), 0));
	expect_mkdir_denied(batchdev_new());
	expect_driver_calls(1);
	expect_direct_mkdir(-EACCES);
}

CASE(landlock_set_by_an_op, ON_PATHS | ON_RING_WORKER)
{
	struct batchdev_batch *batch = batchdev_new();

	ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"allowed", 0700);
	ADD_CALL(batch, SYS_landlock_restrict_self, new_ruleset_without_mkdir());
	expect_mkdir_denied(batch);
	expect_driver_calls(3);
	expect_direct_mkdir(case_on_worker ? 0 : -EACCES);
}

/* The descriptor was opened by root, and the worker started by root. Neither keeps that. */
CASE(privileges_dropped_before, ON_PATHS | ON_RING_WORKER)
{
	warm_up();
	become_nobody();
	expect_mkdir_denied(batchdev_new());
	expect_direct_mkdir(-EACCES);
	MUST(prctl(PR_SET_DUMPABLE, 1));
	expect_driver_calls(1);
}

CASE(privileges_dropped_by_an_op, ON_PATHS | ON_RING_WORKER)
{
	struct batchdev_batch *batch = batchdev_new();

	ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"allowed", 0700);
	ADD_CALL(batch, SYS_setresuid, NOBODY, NOBODY, NOBODY);
	expect_mkdir_denied(batch);
	/* Like the raw call, it changes one thread. */
	expect_direct_mkdir(case_on_worker ? 0 : -EACCES);
}

CASE(privileges_dropped_by_another_thread, ON_PATHS | ON_RING_WORKER)
{
	struct batchdev_batch *batch = batchdev_new();
	const struct stall stall = add_stall(batch);
	const int denied = ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"denied", 0700);

	run_and_meanwhile(batch, &stall, become_nobody);
	CHECK_EQ(batchdev_get_result(batch, denied), -EACCES);
}

CASE(descriptor_limit_applies, ON_BACKENDS | ON_WORKERS)
{
	struct batchdev_batch *batch = batchdev_new();
	struct rlimit usual, none;

	MUST(getrlimit(RLIMIT_NOFILE, &usual));
	none = (struct rlimit){ 3, usual.rlim_max };
	ADD_CALL(batch, SYS_setrlimit, RLIMIT_NOFILE, (long)&none);

	const int copy = ADD_CALL(batch, SYS_dup, STDOUT_FILENO);

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, copy), -EMFILE);
	CHECK_EQ(OR_ERRNO(dup(STDOUT_FILENO)), -EMFILE);
	MUST(setrlimit(RLIMIT_NOFILE, &usual));
	expect_driver_calls(2);
}

static volatile int oversize_signals;

static void count_oversize(int signal)
{
	oversize_signals += signal == SIGXFSZ;
}

CASE(file_size_limit_applies, ON_BACKENDS)
{
	struct batchdev_batch *batch = batchdev_new();
	const int file = MUST(creat("file", 0600));
	const int cut_short = ADD_CALL(batch, SYS_write, file, (long)"123456", 6);
	const int refused = ADD_CALL(batch, SYS_write, file, (long)"7", 1);

	handle_signal(SIGXFSZ, count_oversize, 0);
	MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, 4 }));
	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, cut_short), 4);
	CHECK_EQ(batchdev_get_result(batch, refused), -EFBIG);
	CHECK_EQ(oversize_signals, 1);
	CHECK_EQ(OR_ERRNO(write(file, "7", 1)), -EFBIG);
	expect_driver_calls(2);
}

static gid_t batch_group(void)
{
	const struct group *group = getgrnam("batch");

	CHECK(group);
	return group->gr_gid;
}

/* The driver asks for root's alone, so the rest is udevd's work. */
CASE(udev_gives_the_device_to_the_group, ONCE_IN_GUEST)
{
	struct stat status;

	MUST(stat(RAW_DEVICE, &status));
	CHECK_EQ(status.st_mode, S_IFCHR | 0660);
	CHECK_EQ(status.st_uid, 0);
	CHECK_EQ(status.st_gid, batch_group());
}

CASE(member_of_the_group_runs_a_batch, ON_PATHS)
{
	struct batchdev_batch *batch = batchdev_new();
	const int uid = ADD_CALL(batch, SYS_geteuid);

	MUST(setgroups(1, &(gid_t){ batch_group() }));
	become_nobody();
	MUST(prctl(PR_SET_DUMPABLE, 1));
	expect_mkdir_denied(batch);
	CHECK_EQ(batchdev_get_result(batch, uid), NOBODY);
	expect_driver_calls(2);
}

CASE(non_member_is_denied, ON_PATHS)
{
	struct batchdev_batch *batch = batchdev_new();
	const int uid = ADD_CALL(batch, SYS_geteuid);
	enum batchdev_reason reason;

	MUST(setgroups(0, NULL));
	become_nobody();
	CHECK_EQ(OR_ERRNO(open(RAW_DEVICE, O_RDWR)), -EACCES);
	CHECK_EQ(batchdev_run(batch, NULL), -EACCES);
	CHECK_EQ(batchdev_get_result(batch, uid), BATCHDEV_NOT_RUN);
	CHECK_EQ(batchdev_probe(BATCHDEV_BACKEND_AUTO, &reason), BATCHDEV_BACKEND_EMULATOR);
	CHECK_EQ(reason, BATCHDEV_REASON_PERMISSION);
}
