// SPDX-License-Identifier: MIT
/* A run stops when it is told to, and no retry goes on for ever. */

#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "library.h"
#include "support/filter.h"
#include "support/fuse_mock.h"
#include "support/process.h"
#include "support/running.h"

/* More than the library takes before it asks whether signals are the cause. */
#define MANY_SIGNALS 600

static volatile sig_atomic_t stop;
static volatile long signals;
static struct stall stall;

static void ask_to_stop(int signal)
{
	stop = signal;
}

static void count_signal(int signal)
{
	(void)signal;
	signals++;
}

static int run_until_stopped(struct batchdev_batch *batch)
{
	return batchdev_run(batch, &(struct batchdev_options){ .interrupt = &stop });
}

CASE(a_flag_that_is_set_already_lets_no_call_run, ON_BACKENDS)
{
	BATCH(batch);

	add_getpids(batch, 10);
	CHECK_EQ(run_until_stopped(batch), 0);
	stop = 1;
	CHECK_EQ(run_until_stopped(batch), -ECANCELED);
	CHECK_EQ(batchdev_get_status(batch, 0), BATCHDEV_STATUS_NOT_RUN);
}

CASE(a_handler_stops_the_next_call, ON_BACKENDS)
{
	BATCH(batch);

	handle_signal(SIGUSR1, ask_to_stop, SA_RESTART);
	add_getpids(batch, 10);

	const int sender = ADD_CALL(batch, SYS_tgkill, getpid(), gettid(), SIGUSR1);

	add_getpids(batch, 10);
	CHECK_EQ(run_until_stopped(batch), -ECANCELED);
	CHECK_EQ(batchdev_get_result(batch, sender), 0);
	CHECK_EQ(batchdev_get_status(batch, sender + 1), BATCHDEV_STATUS_NOT_RUN);
}

static void *signal_and_release(void *unused)
{
	await_asleep(stall.tid);
	MUST(tgkill(getpid(), *stall.tid, SIGUSR1));
	AWAIT(stop);
	release_stall(&stall);
	return unused;
}

/* The kernel restarts the call by itself, with no return to the library. */
CASE(a_handler_stops_the_call_after_one_that_restarts, ON_BACKENDS)
{
	BATCH(batch);

	handle_signal(SIGUSR1, ask_to_stop, SA_RESTART);
	stall = add_stall(batch);
	add_getpids(batch, 10);

	const pthread_t thread = start_thread(signal_and_release, NULL);

	CHECK_EQ(run_until_stopped(batch), -ECANCELED);
	join_thread(thread);
	CHECK_EQ(batchdev_get_result(batch, stall.op), sizeof(eventfd_t));
	CHECK_EQ(batchdev_get_status(batch, stall.op + 1), BATCHDEV_STATUS_NOT_RUN);
}

/* The signal comes while the library is opening the device, after its first look at the flag. */
CASE(a_handler_that_runs_on_the_way_in_stops_the_first_call, ON_PATHS)
{
	const int watcher = MUST(inotify_init1(0));
	BATCH(batch);

	handle_signal(SIGIO, ask_to_stop, SA_RESTART);
	MUST(inotify_add_watch(watcher, "/dev/batch", IN_OPEN));
	MUST(fcntl(watcher, F_SETOWN, getpid()));
	MUST(fcntl(watcher, F_SETFL, O_ASYNC));
	add_getpids(batch, 10);
	CHECK_EQ(run_until_stopped(batch), -ECANCELED);
	CHECK_EQ(batchdev_get_status(batch, 0), BATCHDEV_STATUS_NOT_RUN);
}

static void check_eintr_is_the_result(struct batchdev_batch *batch, int op)
{
	batchdev_set_flags(batch, op, BATCHDEV_OP_RETRY);

	const int next = ADD_CALL(batch, SYS_getpid);

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, op), -EINTR);
	CHECK_EQ(batchdev_get_result(batch, next), getpid());
	CHECK_EQ(batchdev_get_flags(batch, op), BATCHDEV_OP_RETRY);
}

CASE(a_file_system_that_always_says_eintr_is_believed, ON_PATHS | ON_RING_WORKER | ONCE_IN_GUEST)
{
	BATCH(batch);

	FUSE_MOCK("mock", "--fail=mkdir:4");
	CHECK_EQ(OR_ERRNO(mkdir("mock/new", 0700)), -EINTR);
	check_eintr_is_the_result(batch, ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"mock/new"));
}

CASE(a_filter_that_always_says_eintr_is_believed, ON_BACKENDS | ON_WORKERS)
{
	BATCH(batch);

	filter_call(SYS_getppid, SECCOMP_RET_ERRNO | EINTR);
	check_eintr_is_the_result(batch, ADD_CALL(batch, SYS_getppid));
}

CASE(a_clean_up_op_that_always_gets_eintr_ends, ON_BACKENDS)
{
	BATCH(batch);

	filter_call(SYS_getppid, SECCOMP_RET_ERRNO | EINTR);
	batchdev_set_flags(batch, ADD_CALL(batch, SYS_getppid),
			   BATCHDEV_OP_RETRY | BATCHDEV_OP_CLEANUP);
	stop = 1;
	CHECK_EQ(run_until_stopped(batch), -ECANCELED);
	CHECK_EQ(batchdev_get_result(batch, 0), -EINTR);
}

/* Quickly at first and then slowly, so that the first gaps say nothing of the later ones. */
static void send_many_signals(void)
{
	for (long sent = 0; sent < MANY_SIGNALS; sent++) {
		MUST(tgkill(getpid(), *stall.tid, SIGUSR1));
		usleep(sent < MANY_SIGNALS / 6 ? 50 : 1000);
	}
}

CASE(real_signals_never_end_the_retries, ON_BACKENDS)
{
	BATCH(batch);

	handle_signal(SIGUSR1, count_signal, 0);
	stall = add_stall(batch);
	batchdev_set_flags(batch, stall.op, BATCHDEV_OP_RETRY);
	run_and_meanwhile(batch, &stall, send_many_signals);
	CHECK_EQ(batchdev_get_result(batch, stall.op), sizeof(eventfd_t));
}
