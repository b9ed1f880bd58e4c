// SPDX-License-Identifier: MIT
/*
 * SIGKILL, the freezer and shutdown act at once. "At once" is counted in ops, or is set against
 * a wait that would never end, so that a busy machine can't fail a case.
 */

#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "support/cgroup.h"
#include "support/fdinfo.h"
#include "support/process.h"
#include "support/running.h"

#define LONG_BATCH_STEPS 1000
#define POLL_FOR_EVER_US 4000000000U

struct progress {
	volatile long steps;
	volatile bool should_end;
};

static void step_until_told(struct progress *progress)
{
	static char random_bytes[1024];
	struct batchdev_batch *batch = batchdev_new();

	for (int i = 0; i < LONG_BATCH_STEPS; i++) {
		/* So that nearly all the time is spent inside the batch. */
		ADD_CALL(batch, SYS_getrandom, (long)random_bytes, sizeof(random_bytes));
		add_increment(batch, &progress->steps);
	}
	for (long runs = 1; !progress->should_end; runs++) {
		run_batch(batch);
		CHECK_EQ(progress->steps, runs * LONG_BATCH_STEPS);
	}
	expect_driver_calls(progress->steps);
}

static pid_t start_long_batch(struct progress **progress)
{
	*progress = shared_memory(sizeof(**progress));

	const pid_t child = SPAWN(step_until_told(*progress));

	AWAIT((*progress)->steps);
	return child;
}

static void finish_stalled(struct batchdev_batch *batch, const struct stall *stall)
{
	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, stall->op), sizeof(eventfd_t));
	CHECK_EQ(batchdev_first_failure(batch), -ENOENT);
}

static pid_t start_blocked_batch(struct stall *stall)
{
	struct batchdev_batch *batch = batchdev_new();

	ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"before", 0700);
	*stall = add_stall(batch);
	ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"after", 0700);

	const pid_t child = SPAWN(finish_stalled(batch, stall));

	await_asleep(stall->tid);
	return child;
}

static void complete_a_batch(struct batchdev_ring *ring)
{
	struct batchdev_batch *batch = batchdev_new();
	struct batchdev_completion completion;

	ADD_CALL(batch, SYS_getpid);
	CHECK_EQ(batchdev_ring_queue(ring, batch, 0), 0);
	AWAIT(batchdev_ring_reap(ring, &completion));
	CHECK_EQ(batchdev_get_result(batch, 0), getpid());
	batchdev_free(batch);
}

static struct batchdev_ring *new_polling_ring(void)
{
	struct batchdev_ring *ring = new_ring_with_worker(POLL_FOR_EVER_US);

	complete_a_batch(ring);
	expect_driver_calls(1);
	return ring;
}

static void poll_until_told(struct progress *progress)
{
	struct batchdev_ring *ring = new_polling_ring();

	progress->steps++;
	AWAIT(progress->should_end);
	complete_a_batch(ring);
}

static pid_t start_polling_worker(struct progress **progress)
{
	*progress = shared_memory(sizeof(**progress));

	const pid_t child = SPAWN(poll_until_told(*progress));

	AWAIT((*progress)->steps);
	return child;
}

CASE(sigkill_ends_a_blocked_batch, ON_BACKENDS | ON_WORKERS)
{
	struct stall stall;
	const pid_t child = start_blocked_batch(&stall);

	MUST(kill(child, SIGKILL));
	expect_death(child, SIGKILL);
	CHECK(file_exists("before") && !file_exists("after"));
}

CASE(sigkill_ends_a_long_batch, ON_BACKENDS | ON_WORKERS)
{
	struct progress *progress;
	const pid_t child = start_long_batch(&progress);

	MUST(kill(child, SIGKILL));

	const long steps = progress->steps;

	expect_death(child, SIGKILL);
	CHECK_LE(progress->steps, steps + 1);
}

CASE(sigkill_ends_a_polling_worker, ON_WORKERS)
{
	struct progress *progress;
	const pid_t child = start_polling_worker(&progress);

	MUST(kill(child, SIGKILL));
	expect_death(child, SIGKILL);
}

static void start_freezing(pid_t child)
{
	cgroup_create();
	cgroup_add(child);
	write_text(cgroup_file("cgroup.freeze"), "1");
}

static void await_frozen(void)
{
	AWAIT(strstr(read_text(cgroup_file("cgroup.events")), "frozen 1"));
}

static void thaw_and_finish(pid_t child)
{
	write_text(cgroup_file("cgroup.freeze"), "0");
	expect_success(child);
	cgroup_remove();
}

CASE(freezer_holds_a_blocked_batch, ON_PATHS | ON_RING_WORKER)
{
	struct stall stall;
	const pid_t child = start_blocked_batch(&stall);

	start_freezing(child);
	await_frozen();
	release_stall(&stall);
	sleep_ms(10);
	CHECK(!file_exists("after"));
	thaw_and_finish(child);
	CHECK(file_exists("after"));
}

CASE(freezer_holds_a_long_batch, ON_PATHS | ON_RING_WORKER)
{
	struct progress *progress;
	const pid_t child = start_long_batch(&progress);

	start_freezing(child);

	const long steps = progress->steps;

	await_frozen();
	CHECK_LE(progress->steps, steps + 1);
	progress->should_end = true;
	thaw_and_finish(child);
}

CASE(freezer_holds_a_polling_worker, ON_RING_WORKER)
{
	struct progress *progress;
	const pid_t child = start_polling_worker(&progress);

	start_freezing(child);
	await_frozen();
	progress->should_end = true;
	thaw_and_finish(child);
}

CASE(polling_worker_shares_its_cpu, ON_WORKERS)
{
	pin_to_first_cpu();

	struct batchdev_ring *ring = new_polling_ring();

	for (int i = 0; i < 5; i++)
		complete_a_batch(ring);
	CHECK_EQ(batchdev_ring_wakeups(ring), 0);
}

CASE(shutdown_ends_a_polling_worker, ON_WORKERS)
{
	struct batchdev_ring *ring = new_polling_ring();

	batchdev_ring_free(ring);
	AWAIT(strstr(read_text("/proc/self/status"), "Threads:\t1\n"));
}

CASE(shutdown_ends_a_blocked_worker, ON_WORKERS)
{
	struct batchdev_ring *ring = new_ring_with_worker(1);
	struct batchdev_batch *batch = batchdev_new();
	const int opened = batchdev_open(batch, "/dev/null", O_RDONLY, 0);
	const struct stall stall = add_stall(batch);

	batchdev_set_flags(batch, stall.op, BATCHDEV_OP_RETRY);
	ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"after", 0700);

	const int closed = batchdev_close(batch, batchdev_ref(opened));

	CHECK_EQ(batchdev_ring_queue(ring, batch, 0), 0);
	await_asleep(stall.tid);
	batchdev_ring_free(ring);
	CHECK(!file_exists("after"));
	CHECK_EQ(batchdev_get_result(batch, closed), 0);
	AWAIT(!thread_state(*stall.tid));
}

struct rival {
	int wake_fd;
	volatile pid_t tid;
	volatile long has_run;
};

static void *run_when_woken(void *argument)
{
	struct rival *rival = argument;
	eventfd_t value;

	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	rival->tid = gettid();
	while (!eventfd_read(rival->wake_fd, &value))
		rival->has_run = 1;
	return NULL;
}

/* After a direct call, a real-time thread that it woke has had the CPU. */
CASE(woken_thread_runs_before_the_next_op, ON_PATHS)
{
	static const eventfd_t one = 1;
	static struct rival rival;
	struct batchdev_batch *batch = batchdev_new();

	pin_to_first_cpu();
	rival.wake_fd = MUST(eventfd(0, 0));
	start_thread(run_when_woken, &rival);
	ADD_CALL(batch, SYS_write, rival.wake_fd, (long)&one, sizeof(one));

	const int seen = batchdev_load(batch, batchdev_int((long)&rival.has_run), sizeof(long));

	/* The scheduler lets other threads go first now and then, so once is enough. */
	for (int tries = 0; !tries || !batchdev_get_result(batch, seen); tries++) {
		CHECK_LE(tries, 5);
		await_asleep(&rival.tid);
		rival.has_run = 0;
		run_batch(batch);
	}
}
