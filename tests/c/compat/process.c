// SPDX-License-Identifier: MIT
/* The sys_batch interface among filters, signals, threads and children. */

#include "compat.h"
#include "support/filter.h"

static int pipe_ends[2];
/* Set by a copy, just before the read that blocks. */
static volatile long reader;
static volatile sig_atomic_t handled;

/* A batch whose results tell this thread, and this run, from any other. */
static void check_own_batch(void)
{
	const long tid = gettid();
	long rets[3], copied = 0;
	syscall_t calls[] = { scall0(gettid, 0, 0, 0), COPY(&copied, &rets[0]),
			      scall0(getpid, 0, 0, 0) };

	CHECK_EQ(RUN(rets, calls), 2);
	CHECK_EQ(copied, tid);
	CHECK_EQ(rets[2], getpid());
}

CASE(a_filter_is_obeyed, ON_BACKENDS)
{
	const struct sock_fprog *filter = FILTER({ .nr = __NR_mkdirat, .action = REFUSE });
	syscall_t calls[] = {
		scall3(mkdirat, 0, 0, 0, AT_FDCWD, "before", 0700),
		scall5(prctl, -1, 0, 0, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		scall3(seccomp, -1, 0, 0, SECCOMP_SET_MODE_FILTER, 0, filter),
		scall3(mkdirat, 0, 0, 0, AT_FDCWD, "after", 0700),
	};
	long rets[4];

	CHECK_EQ(RUN(rets, calls), 3);
	CHECK_RETS(rets, 0, 0, 0, -REFUSAL);
	CHECK_EQ(batch(rets, &calls[3], 1, 0, 0), 0);
	CHECK_EQ(rets[0], -REFUSAL);
	CHECK(!file_exists("after"));
	check_own_batch();
	expect_driver_calls(3);
}

/* The result of a read that blocks until another thread acts. The calls round it run once. */
static long read_while(void *(*act)(void *))
{
	const int fd = open_echo();
	const long tid = gettid();
	long rets[4];
	char byte;

	MUST(pipe(pipe_ends));

	syscall_t calls[] = { scall3(lseek, 0, 0, 0, fd, 1, SEEK_CUR), COPY(&reader, &tid),
			      scall3(read, 0, 0, 0, pipe_ends[0], &byte, 1),
			      scall3(lseek, 0, 0, 0, fd, 1, SEEK_CUR) };
	const pthread_t thread = start_thread(act, NULL);

	CHECK_EQ(RUN(rets, calls), 3);
	join_thread(thread);
	CHECK_EQ(rets[0], 1);
	CHECK_EQ(rets[3], 2);
	return rets[2];
}

static void await_reader(void)
{
	AWAIT(reader && thread_state(reader) == 'S');
}

static void *feed(void *unused)
{
	await_reader();
	check_own_batch();
	CHECK_EQ(write(pipe_ends[1], "x", 1), 1);
	return unused;
}

static void *interrupt(void *unused)
{
	await_reader();
	MUST(tgkill(getpid(), reader, SIGUSR1));
	AWAIT(handled);
	return unused;
}

static void *interrupt_and_feed(void *unused)
{
	return feed(interrupt(unused));
}

static void batch_in_handler(int signal)
{
	check_own_batch();
	handled = signal;
}

CASE(a_call_may_block, ON_BACKENDS)
{
	CHECK_EQ(read_while(feed), 1);
}

CASE(a_handler_runs_a_batch_and_the_call_gives_eintr, ON_BACKENDS)
{
	handle_signal(SIGUSR1, batch_in_handler, 0);
	CHECK_EQ(read_while(interrupt), -EINTR);
}

CASE(a_handler_runs_a_batch_and_the_call_restarts, ON_BACKENDS)
{
	handle_signal(SIGUSR1, batch_in_handler, SA_RESTART);
	CHECK_EQ(read_while(interrupt_and_feed), 1);
}

static void *run_many(void *unused)
{
	for (int run = 0; run < 500; run++)
		check_own_batch();
	return unused;
}

CASE(threads_do_not_mix, ON_BACKENDS)
{
	pthread_t threads[6];

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		threads[i] = start_thread(run_many, NULL);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		join_thread(threads[i]);
}

CASE(a_child_runs_its_own_batches, ON_BACKENDS)
{
	check_own_batch();
	expect_success(SPAWN(check_own_batch(); expect_driver_calls(2)));
	check_own_batch();
}

CASE(a_child_that_may_not_open_the_device_goes_on, ONCE_IN_GUEST)
{
	check_own_batch();
	CHECK_EQ(fdinfo_of_library().calls, 2);
	expect_success(SPAWN(become_nobody(); check_own_batch(); check_own_batch()));
}

CASE(a_named_backend_is_used_or_fails, ONCE_IN_GUEST)
{
	syscall_t calls[] = { scall0(getpid, 0, 0, 0) };
	long rets[1] = { UNTOUCHED };

	MUST(setenv("BATCHDEV_BACKEND", "ring", 1));
	become_nobody();
	CHECK_EQ(OR_ERRNO(RUN(rets, calls)), -EACCES);
	CHECK_EQ(rets[0], UNTOUCHED);
}

CASE(batch_emul_leaves_the_device_alone, ON_PATHS | ONCE_IN_GUEST)
{
	MUST(setenv("BATCH_EMUL", "", 1));
	check_own_batch();
	CHECK_EQ(fdinfo_find_device(), -1);
}
