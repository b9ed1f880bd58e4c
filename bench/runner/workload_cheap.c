// SPDX-License-Identifier: MIT
/* Calls that cost little more than the crossing, and two controls that make none. */

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"
#include "workload.h"

/* A slot that no kernel implements. afs_syscall is the other one, but sys_batch takes that. */
#ifdef SYS_tuxcall
#define UNIMPLEMENTED SYS_tuxcall
#else
#define UNIMPLEMENTED SYS_nfsservctl
#endif

static const char message[32] = "thirty-two bytes, to /dev/null.";
static int null_fd;

/* Defines name##_plan() and name##_direct() for a unit of one call. */
#define ONE_CALL(name, each, call)                                \
	static void name##_plan(struct step *steps, size_t units) \
	{                                                         \
		for (size_t unit = 0; unit < units; unit++)       \
			steps[unit] = each;                       \
	}                                                         \
	static void name##_direct(int64_t *results, size_t units) \
	{                                                         \
		for (size_t unit = 0; unit < units; unit++)       \
			results[unit] = call;                     \
	}

static __attribute__((noinline)) int empty_function(void)
{
	__asm__ volatile("");
	return 0;
}

static int read_vdso_clock(void)
{
	struct timespec now;

	return clock_gettime(CLOCK_MONOTONIC, &now);
}

ONE_CALL(empty_function, (struct step){ 0 }, empty_function())
ONE_CALL(vdso, (struct step){ 0 }, read_vdso_clock())
ONE_CALL(enosys, (struct step){ .nr = UNIMPLEMENTED }, raw(syscall(UNIMPLEMENTED)))
ONE_CALL(getuid, (struct step){ .nr = SYS_getuid }, getuid())
ONE_CALL(close_bad_fd, STEP(SYS_close, batchdev_int(-1)), raw(close(-1)))
ONE_CALL(sched_yield, (struct step){ .nr = SYS_sched_yield }, raw(sched_yield()))
ONE_CALL(write32,
	 STEP(SYS_write, batchdev_int(null_fd), batchdev_ptr(message),
	      batchdev_int(sizeof(message))),
	 raw(write(null_fd, message, sizeof(message))))

static void nop_queue(struct io_uring *ring, size_t units)
{
	for (size_t unit = 0; unit < units; unit++) {
		struct io_uring_sqe *sqe = next_sqe(ring);

		io_uring_prep_nop(sqe);
		sqe->user_data = unit;
	}
}

static int64_t getuid_answer(void)
{
	return getuid();
}

static void close_bad_fd_queue(struct io_uring *ring, size_t units)
{
	for (size_t unit = 0; unit < units; unit++) {
		struct io_uring_sqe *sqe = next_sqe(ring);

		io_uring_prep_close(sqe, -1);
		sqe->user_data = unit;
	}
}

static void write32_open_and_plan(struct step *steps, size_t units)
{
	null_fd = must(open("/dev/null", O_WRONLY), "/dev/null");
	write32_plan(steps, units);
}

static int write32_register(struct io_uring *ring, size_t units)
{
	(void)units;
	return io_uring_register_files(ring, &null_fd, 1);
}

static void write32_queue(struct io_uring *ring, size_t units)
{
	for (size_t unit = 0; unit < units; unit++) {
		struct io_uring_sqe *sqe = next_sqe(ring);

		io_uring_prep_write(sqe, 0, message, sizeof(message), 0);
		sqe->flags = IOSQE_FIXED_FILE;
		sqe->user_data = unit;
	}
}

#define BASICS(call) .name = #call, .steps = 1, .plan = call##_plan, .direct = call##_direct

const struct workload workload_empty_function = { BASICS(empty_function) };
const struct workload workload_vdso = { BASICS(vdso) };
const struct workload workload_enosys = { BASICS(enosys) };
const struct workload workload_sched_yield = { BASICS(sched_yield) };

const struct workload workload_getuid = {
	BASICS(getuid),
	.uring_queue = nop_queue,
	.uring_nop_answer = getuid_answer,
};

const struct workload workload_close_bad_fd = {
	BASICS(close_bad_fd),
	.uring_queue = close_bad_fd_queue,
};

const struct workload workload_write32 = {
	.name = "write32",
	.steps = 1,
	.plan = write32_open_and_plan,
	.direct = write32_direct,
	.uring_queue = write32_queue,
	.uring_register = write32_register,
};
