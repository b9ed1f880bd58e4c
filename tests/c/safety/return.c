// SPDX-License-Identifier: MIT
/* What the kernel does on a return to user space is done between ops, or soon after. */

#include <fcntl.h>
#include <linux/keyctl.h>
#include <sched.h>

#include "support/cgroup.h"
#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

static int add_key_request(struct batchdev_batch *batch)
{
	return ADD_CALL(batch, SYS_request_key, (long)"user", (long)"name");
}

/* Of the guests' kernels, only the debug one has the cache. */
CASE(requested_key_is_not_cached_for_the_next_op, ON_PATHS | ON_RING_WORKER)
{
	MUST(syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL));

	const long key =
		MUST(syscall(SYS_add_key, "user", "name", "x", 1, KEY_SPEC_SESSION_KEYRING));
	struct batchdev_batch *batch = batchdev_new();
	const int before = add_key_request(batch);

	ADD_CALL(batch, SYS_keyctl, KEYCTL_UNLINK, key, KEY_SPEC_SESSION_KEYRING);

	const int after = add_key_request(batch);

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, before), key);
	CHECK_EQ(OR_ERRNO(syscall(SYS_request_key, "user", "name", NULL, 0)), -ENOKEY);
	CHECK_EQ(batchdev_get_result(batch, after), -ENOKEY);
	expect_driver_calls(3);
}

/* The C library reads the CPU's number from memory that the kernel updates on a return. */
CASE(restartable_sequences_learn_of_a_move, ON_PATHS)
{
	for (int move = 0; move < 8; move++) {
		struct batchdev_batch *batch = batchdev_new();
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET(move % 2, &cpus);

		const int moved =
			ADD_CALL(batch, SYS_sched_setaffinity, 0, sizeof(cpus), (long)&cpus);

		ADD_CALL(batch, SYS_getpid, 0);
		run_batch(batch);
		CHECK_EQ(sched_getcpu(), move % 2);
		CHECK_EQ(batchdev_get_result(batch, moved), 0);
		batchdev_free(batch);
	}
	expect_driver_calls(16);
}

static void fill_memory_in_one_batch(void)
{
	enum {
		PIECES = 64
	};
	static char piece[64 << 10];
	const int file = MUST(open("tmpfs", O_WRONLY | O_TMPFILE, 0600));
	struct raw_batch batch;

	raw_batch_init(&batch, raw_open(), case_backend, PIECES);
	for (int i = 0; i < PIECES; i++)
		RAW_ADD(&batch, SYS_write, file, (uintptr_t)piece, sizeof(piece));
	write_text(cgroup_file("memory.high"), "3584K");
	cgroup_add(getpid());
	CHECK_GE(raw_submit(&batch), 0);
	CHECK_EQ(batch.submission->progress.state, BATCHDEV_STATE_PAUSED);
	CHECK_GE(batch.submission->progress.cursor, PIECES / 4);
}

CASE(batch_pauses_for_memory_throttling, ON_PATHS)
{
	cgroup_create();
	mount_privately("tmpfs");

	const int status = wait_status(SPAWN(fill_memory_in_one_batch()));

	cgroup_remove();
	CHECK_EQ(status, 0);
}
