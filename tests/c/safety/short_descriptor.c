// SPDX-License-Identifier: MIT
/* A short path puts off making a descriptor, but whatever looks for one finds it. */

#include "support/arch.h"
#include "support/short_meddler.h"

#define PART 4

struct call {
	long nr, args[4];
};

static int lowest_free_number(void)
{
	const int number = MUST(dup(STDIN_FILENO));

	MUST(close(number));
	return number;
}

/* A sequence leaves at most three open. */
static void close_from(int number)
{
	MUST(close_range(number, number + 2, 0));
}

/* Open, read a part, make the call, read the rest, close twice: in a batch and directly. */
static void compare_with_call_between(int dir, int fd, struct call between)
{
	char got[2 * TEXT_SIZE] = "", text[sizeof(got)] = "";
	const struct call calls[] = {
		{ SYS_openat, { dir, (long)"file", READ_FLAGS } },
		{ SYS_read, { fd, (long)text, PART } },
		between,
		{ SYS_read, { fd, (long)text + PART, TEXT_SIZE } },
		{ SYS_close, { fd } },
		{ SYS_close, { fd } },
		{ SYS_dup, { dir } },
	};
	struct batchdev_batch *batch = batchdev_new();

	for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++)
		ADD_CALL(batch, call->nr, call->args[0], call->args[1], call->args[2],
			 call->args[3]);
	run_batch(batch);
	close_from(fd);
	memcpy(got, text, sizeof(got));
	memset(text, 0, sizeof(text));
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		const long *args = calls[i].args, result = batchdev_get_result(batch, i);
		const long due = OR_ERRNO(syscall(calls[i].nr, args[0], args[1], args[2], args[3]));

		if (result != due)
			FAIL("around call %ld, op %zu gave %ld, not %ld", between.nr, i, result,
			     due);
	}
	close_from(fd);
	CHECK_STREQ(got, text);
	batchdev_free(batch);
}

CASE(other_calls_find_it, ON_PATHS)
{
	const int dir = set_scene();
	const int numbers = open_directory("/proc/self/fd");
	const int zeros = MUST(open("/dev/zero", O_RDONLY));
	const int fd = lowest_free_number();
	struct stat scratch;
	char name[16];

	snprintf(name, sizeof(name), "%d", fd);

	const struct call calls[] = {
		{ SYS_fstat, { fd, (long)&scratch } },
		{ SYS_lseek, { fd, 1, SEEK_CUR } },
		{ SYS_fcntl, { fd, F_GETFD } },
		{ SYS_fcntl, { fd, F_GETFL } },
		{ SYS_dup, { fd } },
		{ SYS_dup3, { zeros, fd } },
		{ SYS_write, { fd, (long)name, 1 } },
		{ SYS_newfstatat, { fd, (long)"", (long)&scratch, AT_EMPTY_PATH } },
		{ SYS_newfstatat, { fd, (long)"file", (long)&scratch } },
		{ SYS_newfstatat, { numbers, (long)name, (long)&scratch } },
		{ SYS_openat, { dir, (long)"file", READ_FLAGS } },
		{ SYS_read, { zeros, (long)&scratch, sizeof(scratch) } },
		{ SYS_read, { fd + (1L << 32), (long)&scratch, 1 } },
		{ SYS_close, { fd + 1 } },
		{ SYS_close, { fd + (1L << 32) } },
		{ SYS_close_range, { fd, fd } },
	};

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		compare_with_call_between(dir, fd, calls[i]);
	CHECK_GE(counter("short_reads_declined"), 1);
	CHECK_GE(counter("short_reads"), 1);
}

/* The call's buffer is the first row's. It must leave the file held, or else install it. */
static void compare_on_held_file(int dir, struct call call, enum path path)
{
	const long before = counter("short_reads");
	struct batchdev_batch *batch = batchdev_new();
	const long *args = call.args;

	memset(batched[0].buffer, POISON, ROOM);
	ADD_CALL(batch, SYS_openat, dir, (long)"file", O_RDONLY | O_NOFOLLOW);
	ADD_CALL(batch, call.nr, args[0], args[1], args[2], args[3]);
	ADD_CALL(batch, SYS_close, args[0]);
	run_batch(batch);
	CHECK_EQ(counter("short_reads") - before, path == SHORT_PATH);
	batched[1] = batched[0];

	memset(batched[0].buffer, POISON, ROOM);
	CHECK_EQ(openat(dir, "file", O_RDONLY | O_NOFOLLOW), args[0]);
	CHECK_EQ(batchdev_get_result(batch, 1),
		 OR_ERRNO(syscall(call.nr, args[0], args[1], args[2], args[3])));
	CHECK(same_outcome(&batched[0], &batched[1]));
	MUST(close(args[0]));
	batchdev_free(batch);
	/* The position is as it should be, too. */
	compare_with_call_between(dir, args[0], call);
}

CASE(fstat_and_pread_leave_it_held, ON_PATHS)
{
	const int dir = set_scene();
	const long fd = lowest_free_number(), buffer = (long)batched[0].buffer;
	const struct call holding[] = {
		{ SYS_fstat, { fd, buffer } },
		{ SYS_fstat, { fd, KERNEL_ADDRESS } },
		{ SYS_newfstatat, { fd, (long)"", buffer, AT_EMPTY_PATH } },
		{ SYS_pread64, { fd, buffer, ROOM, 0 } },
		{ SYS_pread64, { fd, buffer, PART, 7 } },
		{ SYS_pread64, { fd, buffer, PART, 1L << 40 } },
		{ SYS_pread64, { fd, buffer, PART, INT64_MAX } },
		{ SYS_pread64, { fd, KERNEL_ADDRESS, PART, 0 } },
	};
	const struct call installing[] = {
		{ SYS_newfstatat, { fd, (long)"", buffer, 0 } },
		{ SYS_newfstatat, { fd, (long)"", buffer, AT_EMPTY_PATH | 1 } },
		{ SYS_newfstatat, { fd, (long)"file", buffer, AT_EMPTY_PATH } },
		{ SYS_newfstatat, { fd, 0, buffer, AT_EMPTY_PATH } },
		{ SYS_newfstatat, { fd, KERNEL_ADDRESS, buffer, AT_EMPTY_PATH } },
		{ SYS_pread64, { fd, KERNEL_ADDRESS, PART, -1 } },
	};

	MUST(faccessat(dir, "file", F_OK, 0));
	/* With that, reading leaves the access time alone. */
	MUST(mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_NOATIME, NULL));
	for (size_t i = 0; i < COUNT_OF(holding); i++)
		compare_on_held_file(dir, holding[i], SHORT_PATH);
	for (size_t i = 0; i < COUNT_OF(installing); i++)
		compare_on_held_file(dir, installing[i], FULL_PATH);
}

CASE(it_outlasts_the_batch, ON_PATHS | ON_RING_WORKER)
{
	const int dir = set_scene();
	struct batchdev_batch *batch = batchdev_new();
	const int opened = ADD_CALL(batch, SYS_openat, dir, (long)"file", O_RDONLY | O_NONBLOCK);
	char text[2 * TEXT_SIZE] = "";

	BATCHDEV_SYSCALL(batch, SYS_read, batchdev_ref(opened), batchdev_ptr(text),
			 batchdev_int(PART));
	run_batch(batch);

	const int fd = batchdev_get_result(batch, opened);

	CHECK_EQ(OR_ERRNO(read(fd, text + PART, TEXT_SIZE)), TEXT_SIZE - PART);
	CHECK_STREQ(text, TEXT);
	CHECK_EQ(fcntl(fd, F_GETFD), 0);
	CHECK_EQ(fcntl(fd, F_GETFL), fcntl(openat(dir, "file", O_RDONLY | O_NONBLOCK), F_GETFL));
	CHECK_EQ(counter("short_reads_declined"), 1);
}

static volatile int published;

static void use_published_number(void)
{
	CHECK_EQ(OR_ERRNO(fcntl(published, F_GETFD)), FD_CLOEXEC);
}

CASE(another_thread_finds_it_after_a_store, ON_PATHS)
{
	const int dir = set_scene();
	const struct watch *meddler = during_second_row(use_published_number);
	struct batchdev_batch *batch = batchdev_new();
	const int opened = ADD_CALL(batch, SYS_openat, dir, (long)"file", READ_FLAGS);

	batchdev_store(batch, batchdev_int((intptr_t)&published), batchdev_ref(opened),
		       sizeof(published));
	BATCHDEV_SYSCALL(batch, SYS_read, batchdev_ref(opened), batchdev_ptr(batched[1].buffer),
			 batchdev_int(ROOM));
	prepare_to_meddle();
	meddler->start();
	run_batch(batch);
	meddler->report(stdout);
	CHECK_EQ(counter("short_reads_declined"), 1);
}
