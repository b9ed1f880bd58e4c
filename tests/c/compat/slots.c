// SPDX-License-Identifier: MIT
/* The sys_batch interface: results, jumps, the return value and refusals. */

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "compat.h"

CASE(results_are_those_of_direct_calls, ON_BACKENDS)
{
	syscall_t calls[] = { scall0(getpid, 0, 0, 0), scall1(close, 0, 0, 0, -1),
			      scall3(mkdirat, 0, 0, 0, AT_FDCWD, "made", 0700),
			      scall0(getuid, 0, 0, 0) };
	long rets[4];

	errno = ENOTTY;
	CHECK_EQ(RUN(rets, calls), 3);
	CHECK_EQ(errno, ENOTTY);
	CHECK_RETS(rets, getpid(), -EBADF, 0, getuid());
	CHECK(file_exists("made"));
	expect_driver_calls(4);
}

CASE(each_outcome_takes_its_own_jump, ON_BACKENDS)
{
	static const struct {
		long result;
		int skipped;
	} outcomes[] = {
		{ -1, 1 }, { -4095, 1 }, { 0, 2 }, { 1, 3 }, { -4096, 3 }, { LONG_MIN, 3 }
	};
	const int fd = open_echo();

	for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
		const syscall_t end = ECHO(fd, 5, -1, -1, -1);
		syscall_t calls[] = {
			ECHO(fd, outcomes[i].result, 1, 2, 3), end, end, end, end, end
		};
		long rets[6];

		poison(rets, 6);
		CHECK_EQ(RUN(rets, calls), 1 + outcomes[i].skipped);
		CHECK_EQ(rets[0], outcomes[i].result);
		for (int slot = 1; slot < 6; slot++)
			CHECK_EQ(rets[slot], slot == 1 + outcomes[i].skipped ? 5 : UNTOUCHED);
	}
}

CASE(a_jump_past_the_end_runs_off_it, ON_BACKENDS)
{
	static const short jumps[] = { 2, 3, SHRT_MAX };

	for (size_t i = 0; i < COUNT_OF(jumps); i++) {
		syscall_t calls[] = { scall0(getpid, 0, 0, jumps[i]), scall0(getpid, 0, 0, -1),
				      scall0(getpid, 0, 0, -1) };
		long rets[4];

		poison(rets, 4);
		CHECK_EQ(RUN(rets, calls), 2);
		CHECK_RETS(rets, getpid(), UNTOUCHED, UNTOUCHED, UNTOUCHED);
	}
}

CASE(nothing_jumps_back, ON_BACKENDS)
{
	syscall_t calls[] = { scall0(getpid, 0, 0, 0), scall0(getpid, 0, 0, -2),
			      scall0(getpid, 0, 0, 0) };
	long rets[3];

	poison(rets, 3);
	CHECK_EQ(RUN(rets, calls), 1);
	CHECK_EQ(rets[2], UNTOUCHED);
}

CASE(empty_and_null_batches, ON_BACKENDS)
{
	syscall_t calls[] = { scall3(mkdirat, 0, 0, 0, AT_FDCWD, "made", 0700) };
	long rets[1] = { UNTOUCHED };

	CHECK_EQ(batch(rets, calls, 0, 0, 0), 0);
	CHECK_EQ(OR_ERRNO(batch(rets, NULL, 1, 0, 0)), -EFAULT);
	CHECK_EQ(OR_ERRNO(batch(NULL, calls, 1, 0, 0)), -EFAULT);
	CHECK_EQ(rets[0], UNTOUCHED);
	CHECK(!file_exists("made"));
	CHECK_EQ(batch(rets, calls, 1, -1, -1), 0);
	CHECK_EQ(rets[0], 0);
}

CASE(a_refusal_is_a_plain_jump, ON_BACKENDS)
{
	static const struct {
		short nr;
		char argc;
	} refusals[] = { { -1, 0 },	     { -3, 0 },		 { -256, 2 },
			 { SHRT_MIN, 0 },    { SHRT_MAX, 0 },	 { __NR_batch, 0 },
			 { __NR_clone, 0 },  { __NR_execve, 0 }, { __NR_exit, 0 },
			 { __NR_getpid, 7 }, { __NR_getpid, -1 } };

	for (size_t i = 0; i < COUNT_OF(refusals); i++) {
		syscall_t calls[] = { { refusals[i].nr, 1, 0, 0, refusals[i].argc, { 0 } },
				      scall0(getpid, 0, 0, 0),
				      scall0(getpid, 0, 0, 0) };
		long rets[3];

		poison(rets, 3);
		CHECK_EQ(RUN(rets, calls), 2);
		CHECK_RETS(rets, -ENOSYS, UNTOUCHED, getpid());
	}
	CHECK_EQ(fdinfo_of_library().handbacks, 0);
}

CASE(arguments_past_argc_are_not_passed, ON_BACKENDS)
{
	const int fd = open_echo();
	syscall_t calls[] = { ECHO(fd, 7, 0, 0, 0),
			      { __NR_lseek, 0, 0, 0, 3, { fd, 1, SEEK_CUR } },
			      { __NR_lseek, 0, 0, 0, 2, { fd, 1, SEEK_CUR } },
			      { __NR_lseek, 0, 0, 0, 1, { fd, 1, SEEK_CUR } } };
	long rets[4];

	CHECK_EQ(RUN(rets, calls), 3);
	CHECK_RETS(rets, 7, 8, 1, 0);
}

CASE(a_long_batch_runs_each_call_once, ON_BACKENDS)
{
	enum {
		COUNT = 40000,
		JUMPER = 1000,
		JUMP = 30000,
		ENDER = 35000
	};
	static syscall_t calls[COUNT];
	static long rets[COUNT];
	const int fd = open_echo();
	long ran = 0;

	for (int slot = 0; slot < COUNT; slot++)
		calls[slot] = scall3(lseek, 0, 0, 0, fd, 1, SEEK_CUR);
	calls[JUMPER].jumpPos = JUMP;
	calls[ENDER].jumpPos = -1;
	poison(rets, COUNT);

	CHECK_EQ(RUN(rets, calls), ENDER);
	for (int slot = 0; slot < COUNT; slot++) {
		const bool skipped = (slot > JUMPER && slot <= JUMPER + JUMP) || slot > ENDER;

		CHECK_EQ(rets[slot], skipped ? UNTOUCHED : ++ran);
	}
	CHECK_EQ(lseek(fd, 0, SEEK_CUR), ran);
}

CASE(a_batch_without_copies_can_be_read_only, ON_BACKENDS)
{
	syscall_t *calls = shared_memory(sizeof(*calls));
	long result;

	*calls = scall0(getpid, 0, 0, 0);
	MUST(mprotect(calls, sizeof(*calls), PROT_READ));
	CHECK_EQ(batch(&result, calls, 1, 0, 0), 0);
	CHECK_EQ(result, getpid());
}

CASE(a_thousand_calls_take_one_crossing, ONCE_IN_GUEST)
{
	static syscall_t calls[1024];
	static long rets[1024];

	for (size_t slot = 0; slot < COUNT_OF(calls); slot++)
		calls[slot] = scall0(getuid, 0, 0, 0);
	CHECK_EQ(RUN(rets, calls), 1023);
	CHECK_EQ(fdinfo_of_library().entries, 1);
	CHECK_EQ(fdinfo_of_library().calls, 1024);
}
