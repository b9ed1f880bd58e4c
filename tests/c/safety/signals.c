// SPDX-License-Identifier: MIT
/* Whatever signal comes, and whenever, each op runs exactly once. */

#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "support/arch.h"
#include "support/process.h"
#include "support/running.h"

#define STORM_SIGNALS 10000
#define STORM_WRITES 8
#define LONGEST_LULL_US 100
/* The storm ends with lulls so long that the batch has time to block, however slow the machine. */
#define LAST_SIGNALS 10
#define LAST_LULL_US 20000

#define SIGNAL_BIT(signal) (1UL << ((signal)-1))

static volatile long signals;

static void count_signal(int signal)
{
	(void)signal;
	signals++;
}

static int tokens;
static long storm_signals;

static void arm_timer(void)
{
	static unsigned int seed;
	const long lull =
		signals < storm_signals ? 1 + rand_r(&seed) % LONGEST_LULL_US : LAST_LULL_US;
	const struct itimerval once = { .it_value.tv_usec = lull };

	MUST(setitimer(ITIMER_REAL, &once, NULL));
}

static void give_token(int signal)
{
	count_signal(signal);
	MUST(eventfd_write(tokens, 1));
	arm_timer();
}

/*
 * Each write adds its own digit to a sum, so one that is lost or repeated shows. Then the batch
 * blocks for a token, which only the handler gives. Returns how often that gave EINTR.
 */
static long weather_storm(int flags, long wanted_signals)
{
	static const uint64_t alarm_bit = SIGNAL_BIT(SIGALRM);
	struct batchdev_batch *batch = batchdev_new();
	const int sum_fd = MUST(eventfd(0, EFD_NONBLOCK));
	uint64_t digits[STORM_WRITES], all_digits = 0, sum = 0, taken = 0;
	long runs = 0, interruptions = 0, total_taken = 0;
	volatile long increments = 0;

	/* Only the thread that runs the batch takes the signal. */
	MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &alarm_bit, NULL, sizeof(alarm_bit)));
	ADD_CALL(batch, SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&alarm_bit, 0, sizeof(alarm_bit));
	for (int i = 0; i < STORM_WRITES; i++) {
		digits[i] = 1UL << 4 * i;
		all_digits += digits[i];
		ADD_CALL(batch, SYS_write, sum_fd, (long)&digits[i], sizeof(digits[i]));
		add_increment(batch, &increments);
	}
	tokens = MUST(eventfd(0, 0));

	const struct batchdev_arg signal_count = batchdev_int((intptr_t)&signals);
	const int before = batchdev_load(batch, signal_count, sizeof(signals));
	const int take = ADD_CALL(batch, SYS_read, tokens, (long)&taken, sizeof(taken));
	const int after = batchdev_load(batch, signal_count, sizeof(signals));
	const int read_sum = ADD_CALL(batch, SYS_read, sum_fd, (long)&sum, sizeof(sum));

	ADD_CALL(batch, SYS_rt_sigprocmask, SIG_BLOCK, (long)&alarm_bit, 0, sizeof(alarm_bit));
	handle_signal(SIGALRM, give_token, flags);
	storm_signals = wanted_signals;
	arm_timer();
	while (signals < wanted_signals + LAST_SIGNALS) {
		run_batch(batch);
		CHECK_EQ(increments, ++runs * STORM_WRITES);
		CHECK_EQ(batchdev_get_result(batch, read_sum), sizeof(sum));
		CHECK_EQ(sum, all_digits);
		if (batchdev_get_result(batch, take) == -EINTR) {
			/* No token was waiting, and a handler ran during this very read. */
			CHECK_EQ(batchdev_get_result(batch, before), total_taken);
			CHECK_GE(batchdev_get_result(batch, after), total_taken + 1);
			interruptions++;
		} else {
			CHECK_EQ(batchdev_get_result(batch, take), sizeof(taken));
			total_taken += taken;
		}
	}
	MUST(eventfd_write(tokens, 1));
	MUST(eventfd_read(tokens, &taken));
	CHECK_EQ(total_taken + taken - 1, signals);
	expect_driver_calls(runs * STORM_WRITES);
	return interruptions;
}

/* A guest's timer is slow, so there the whole storm is for the two paths on a stock kernel. */
static long storm_size(void)
{
	const bool is_path = !case_on_worker && case_backend != BATCHDEV_BACKEND_EMULATOR;

	if (on_debug_kernel())
		return STORM_SIGNALS / 50;
	return is_path || !getenv("BATCHDEV_GUEST") ? STORM_SIGNALS : STORM_SIGNALS / 10;
}

CASE(storm_with_sa_restart, ON_BACKENDS | ON_RING_WORKER)
{
	CHECK_EQ(weather_storm(SA_RESTART, storm_size()), 0);
}

CASE(storm_without_sa_restart, ON_BACKENDS | ON_RING_WORKER)
{
	CHECK_GE(weather_storm(0, storm_size()), 1);
}

static struct stall stall;

static void interrupt_stall(void)
{
	MUST(tgkill(getpid(), *stall.tid, SIGUSR1));
	AWAIT(signals);
}

/* The result of a blocked read that gets a signal and only then its data. */
static long interrupt_read(void (*handler)(int), int handler_flags, unsigned int op_flags)
{
	struct batchdev_batch *batch = batchdev_new();
	volatile long before = 0, after = 0;

	handle_signal(SIGUSR1, handler, handler_flags);
	add_increment(batch, &before);
	stall = add_stall(batch);
	batchdev_set_flags(batch, stall.op, op_flags);
	add_increment(batch, &after);
	run_and_meanwhile(batch, &stall, interrupt_stall);
	CHECK(before == 1 && signals == 1 && after == 1);
	expect_driver_calls(1);
	return batchdev_get_result(batch, stall.op);
}

CASE(blocked_op_gets_eintr, ON_BACKENDS)
{
	CHECK_EQ(interrupt_read(count_signal, 0, 0), -EINTR);
}

CASE(blocked_op_restarts, ON_BACKENDS)
{
	CHECK_EQ(interrupt_read(count_signal, SA_RESTART, 0), sizeof(eventfd_t));
}

CASE(blocked_op_retries, ON_BACKENDS)
{
	CHECK_EQ(interrupt_read(count_signal, 0, BATCHDEV_OP_RETRY), sizeof(eventfd_t));
}

static struct batchdev_batch *handlers_batch;

static void run_own_batch(int signal)
{
	(void)signal;
	run_batch(handlers_batch);
}

CASE(handler_runs_a_batch_of_its_own, ON_BACKENDS)
{
	handlers_batch = batchdev_new();
	add_increment(handlers_batch, &signals);

	const int pid = ADD_CALL(handlers_batch, SYS_getpid);

	CHECK_EQ(interrupt_read(run_own_batch, SA_RESTART, 0), sizeof(eventfd_t));
	CHECK_EQ(batchdev_get_result(handlers_batch, pid), getpid());
	expect_driver_calls(3);
}

CASE(handler_runs_before_the_next_op, ON_BACKENDS)
{
	struct batchdev_batch *batch = batchdev_new();

	handle_signal(SIGUSR1, count_signal, 0);
	ADD_CALL(batch, SYS_kill, getpid(), SIGUSR1);

	const int seen = batchdev_load(batch, batchdev_int((long)&signals), sizeof(signals));

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, seen), 1);
	CHECK_EQ(signals, 1);
}

CASE(sigpipe_ends_the_batch, ON_BACKENDS)
{
	struct batchdev_batch *batch = batchdev_new();
	int ends[2];

	MUST(pipe(ends));
	close(ends[0]);
	handle_signal(SIGPIPE, SIG_DFL, 0);
	ADD_CALL(batch, SYS_write, ends[1], (long)"x", 1);
	ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"after", 0700);
	expect_death(SPAWN(run_batch(batch)), SIGPIPE);
	CHECK(!file_exists("after"));
}

/* The batch so far is one op that lets a pending SIGUSR1 in. A second ppoll follows at once. */
static void expect_mask_restored(struct batchdev_batch *batch)
{
	static const uint64_t usual = SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2);
	static const uint64_t other = SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGHUP);
	struct timespec no_time = { 0 };
	uint64_t in_batch = 0, afterwards = 0;
	const int second =
		ADD_CALL(batch, SYS_ppoll, 0, 0, (long)&no_time, (long)&other, sizeof(other));

	ADD_CALL(batch, SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&in_batch, sizeof(in_batch));
	handle_signal(SIGUSR1, count_signal, SA_RESTART);
	MUST(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &usual, NULL, sizeof(usual)));
	MUST(raise(SIGUSR1));
	run_batch(batch);
	MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &afterwards, sizeof(afterwards)));
	CHECK_EQ(batchdev_get_result(batch, 0), -EINTR);
	CHECK_EQ(batchdev_get_result(batch, second), 0);
	CHECK_EQ(signals, 1);
	CHECK_EQ(in_batch, usual);
	CHECK_EQ(afterwards, usual);
}

static const uint64_t no_signals;

CASE(ppoll_restores_the_mask, ON_BACKENDS)
{
	struct batchdev_batch *batch = batchdev_new();

	ADD_CALL(batch, SYS_ppoll, 0, 0, 0, (long)&no_signals, sizeof(no_signals));
	expect_mask_restored(batch);
}

/* Unlike ppoll, this gives a plain EINTR, so no restart code stops the batch. */
CASE(epoll_pwait_restores_the_mask, ON_BACKENDS)
{
	struct batchdev_batch *batch = batchdev_new();
	struct epoll_event event;

	ADD_CALL(batch, SYS_epoll_pwait, MUST(epoll_create1(0)), (long)&event, 1, -1,
		 (long)&no_signals, sizeof(no_signals));
	expect_mask_restored(batch);
}

#define WAIT_MS 150
#define STOP_EVERY_MS 10

static const struct timespec wait_time = { .tv_nsec = WAIT_MS * 1000000L };

static void run_timed_wait(long nr, const long *args, long result)
{
	struct batchdev_batch *batch = batchdev_new();
	volatile long count = 0;

	warm_up();
	add_increment(batch, &count);

	const int wait = add_call(batch, nr, args);
	const long start = now_ms();

	add_increment(batch, &count);
	run_batch(batch);
	CHECK_GE(now_ms() - start, WAIT_MS);
	CHECK_EQ(batchdev_get_result(batch, wait), result);
	CHECK_EQ(count, 2);
}

/* Stops come so often that a wait which began anew after each would never end. */
static void expect_deadline_kept(long nr, const long *args, long result)
{
	const pid_t child = SPAWN(run_timed_wait(nr, args, result));
	const long limit = now_ms() + PATIENCE_MS;
	int status;

	do {
		CHECK_LE(now_ms(), limit);
		MUST(kill(child, SIGCONT));
		sleep_ms(STOP_EVERY_MS);
		MUST(kill(child, SIGSTOP));
		MUST(waitpid(child, &status, WUNTRACED));
	} while (WIFSTOPPED(status));
	CHECK_EQ(status, 0);
}

CASE(stopped_sleep_keeps_its_deadline, ON_BACKENDS | ON_RING_WORKER)
{
	expect_deadline_kept(SYS_nanosleep, (long[6]){ (long)&wait_time }, 0);
}

CASE(stopped_poll_keeps_its_deadline, ON_BACKENDS | ON_RING_WORKER | NOT_ON_ARM64)
{
	X86_64_ONLY(expect_deadline_kept(SYS_poll, (long[6]){ 0, 0, WAIT_MS }, 0));
}

/* Unlike the others, it restarts from its own arguments, with the time that it wrote back. */
CASE(stopped_ppoll_keeps_its_deadline, ON_BACKENDS | ON_RING_WORKER)
{
	struct timespec time_left = wait_time;

	expect_deadline_kept(SYS_ppoll, (long[6]){ 0, 0, (long)&time_left }, 0);
}

CASE(stopped_futex_wait_keeps_its_deadline, ON_BACKENDS | ON_RING_WORKER)
{
	static uint32_t word;

	expect_deadline_kept(SYS_futex,
			     (long[6]){ (long)&word, FUTEX_WAIT_PRIVATE, 0, (long)&wait_time },
			     -ETIMEDOUT);
}
