// SPDX-License-Identifier: MIT
/* A seccomp filter stops a batched call as it does a direct one, whenever it was set. */

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "support/process.h"
#include "support/running.h"

#define TRAP_ANSWER 77

enum moment {
	BEFORE,
	BY_AN_OP,
	BY_ANOTHER_THREAD,
};

static struct sock_filter instructions[4];
static const struct sock_fprog filter = { COUNT_OF(instructions), instructions };
static volatile int traps;

static void write_filter(long nr, uint32_t action)
{
	const struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, nr, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	memcpy(instructions, program, sizeof(program));
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
}

static void install_on_all_threads(void)
{
	CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter),
		 0);
}

/* As a sandbox's broker does, answer through the real registers. */
static void answer_trap(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	CHECK_EQ(signal, SIGSYS);
	CHECK_EQ(info->si_syscall, SYS_mkdir);
	CHECK_STREQ((const char *)registers[REG_RDI], "forbidden");
	registers[REG_RAX] = TRAP_ANSWER;
	traps++;
}

/* The result of a forbidden call between two that are allowed. */
static long run_filtered(uint32_t action, enum moment moment)
{
	static const uint64_t sigsys = 1UL << (SIGSYS - 1);
	struct batchdev_batch *batch = batchdev_new();
	struct stall stall;

	write_filter(SYS_mkdir, action);
	warm_up();
	/* A worker starts with it blocked, which would make a trap fatal. */
	ADD_CALL(batch, SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&sigsys, 0, sizeof(sigsys));
	ADD_CALL(batch, SYS_symlink, (long)".", (long)"before");
	if (moment == BEFORE)
		install_on_all_threads();
	else if (moment == BY_AN_OP)
		ADD_CALL(batch, SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			 (long)&filter);
	else
		stall = add_stall(batch);

	const int forbidden = ADD_CALL(batch, SYS_mkdir, (long)"forbidden", 0700);
	const int after = ADD_CALL(batch, SYS_symlink, (long)".", (long)"after");
	const struct batchdev_report report =
		moment == BY_ANOTHER_THREAD
			? run_and_meanwhile(batch, &stall, install_on_all_threads)
			: run_batch(batch);

	CHECK(file_exists("before") && !file_exists("forbidden"));
	CHECK_EQ(batchdev_get_result(batch, after), 0);
	if (moment == BY_ANOTHER_THREAD)
		expect_decline("seccomp");
	if (case_backend != BATCHDEV_BACKEND_EMULATOR && !case_on_worker)
		CHECK_EQ(report.reason, BATCHDEV_REASON_SECCOMP);
	return batchdev_get_result(batch, forbidden);
}

static long call_directly(void)
{
	return OR_ERRNO(syscall(SYS_mkdir, "forbidden", 0700));
}

static void check_errno(enum moment moment)
{
	CHECK_EQ(run_filtered(SECCOMP_RET_ERRNO | EXDEV, moment), -EXDEV);
	CHECK_EQ(call_directly(), -EXDEV);
}

static void check_trap(enum moment moment)
{
	const struct sigaction action = { .sa_sigaction = answer_trap, .sa_flags = SA_SIGINFO };

	MUST(sigaction(SIGSYS, &action, NULL));
	CHECK_EQ(run_filtered(SECCOMP_RET_TRAP, moment), TRAP_ANSWER);
	CHECK_EQ(traps, 1);
	CHECK_EQ(call_directly(), TRAP_ANSWER);
}

static void check_kill(enum moment moment)
{
	/* No core file. */
	MUST(prctl(PR_SET_DUMPABLE, 0));
	expect_death(SPAWN(run_filtered(SECCOMP_RET_KILL_PROCESS, moment)), SIGSYS);
	CHECK(file_exists("before") && !file_exists("forbidden") && !file_exists("after"));
}

CASE(errno_set_before, ON_BACKENDS | ON_WORKERS)
{
	check_errno(BEFORE);
}

CASE(errno_set_by_an_op, ON_BACKENDS | ON_WORKERS)
{
	check_errno(BY_AN_OP);
}

CASE(errno_set_by_another_thread, ON_BACKENDS | ON_WORKERS)
{
	check_errno(BY_ANOTHER_THREAD);
}

CASE(trap_set_before, ON_BACKENDS | ON_WORKERS)
{
	check_trap(BEFORE);
}

CASE(trap_set_by_an_op, ON_BACKENDS | ON_WORKERS)
{
	check_trap(BY_AN_OP);
}

CASE(trap_set_by_another_thread, ON_BACKENDS | ON_WORKERS)
{
	check_trap(BY_ANOTHER_THREAD);
}

CASE(kill_set_before, ON_BACKENDS | ON_WORKERS)
{
	check_kill(BEFORE);
}

CASE(kill_set_by_an_op, ON_BACKENDS | ON_WORKERS)
{
	check_kill(BY_AN_OP);
}

CASE(kill_set_by_another_thread, ON_BACKENDS | ON_WORKERS)
{
	check_kill(BY_ANOTHER_THREAD);
}

static void run_despite(long nr, uint32_t action)
{
	struct batchdev_batch *batch = batchdev_new();
	volatile long count = 0;

	write_filter(nr, action);
	warm_up();
	install_on_all_threads();
	add_increment(batch, &count);

	const int parent = ADD_CALL(batch, SYS_getppid);

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, parent), getppid());
	CHECK_EQ(count, 1);
}

CASE(filter_that_fails_the_submit_loses_nothing, ON_PATHS | ON_RING_WORKER)
{
	expect_success(SPAWN(run_despite(SYS_ioctl, SECCOMP_RET_ERRNO | EPERM)));
	expect_success(SPAWN(run_despite(SYS_ioctl, SECCOMP_RET_ERRNO | EINTR)));
}

CASE(filter_that_fakes_the_submit_loses_nothing, ON_PATHS | ON_RING_WORKER)
{
	run_despite(SYS_ioctl, SECCOMP_RET_ERRNO | 0);
}

CASE(filter_on_write_spares_a_batch_that_does_not_write, ON_BACKENDS)
{
	expect_success(SPAWN(run_despite(SYS_write, SECCOMP_RET_ERRNO | EPERM)));
	expect_success(SPAWN(run_despite(SYS_write, SECCOMP_RET_KILL_PROCESS)));
}
