// SPDX-License-Identifier: MIT
/* Threads that share a descriptor, or rewrite a batch while it runs. */

#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "support/fdinfo.h"
#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

#define THREADS 8
#define RUNS 50
#define CALLS_PER_RUN 20

static int sum_fd;
static pthread_barrier_t all_started;

static void *add_own_digit(void *digit)
{
	struct batchdev_batch *batch = batchdev_new();
	const int tid = ADD_CALL(batch, SYS_gettid);

	ADD_CALL(batch, SYS_sched_yield);
	while (batchdev_count(batch) < CALLS_PER_RUN)
		ADD_CALL(batch, SYS_write, sum_fd, (long)digit, sizeof(eventfd_t));
	pthread_barrier_wait(&all_started);
	for (int run = 0; run < RUNS; run++) {
		run_batch(batch);
		CHECK_EQ(batchdev_get_result(batch, tid), gettid());
	}
	return NULL;
}

CASE(eight_threads_share_one_descriptor, ON_BACKENDS)
{
	eventfd_t digits[THREADS], sum, wanted = 0;
	pthread_t threads[THREADS];

	sum_fd = MUST(eventfd(0, 0));
	pthread_barrier_init(&all_started, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		digits[i] = 1UL << 7 * i;
		wanted += digits[i] * RUNS * (CALLS_PER_RUN - 2);
		threads[i] = start_thread(add_own_digit, &digits[i]);
	}
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	MUST(eventfd_read(sum_fd, &sum));
	CHECK_EQ(sum, wanted);
	expect_driver_calls(THREADS * RUNS * CALLS_PER_RUN);
}

static struct raw_batch batch;
static volatile pid_t submitter;

static void *submit(void *unused)
{
	submitter = gettid();
	CHECK_EQ(raw_run(&batch), 0);
	return unused;
}

static pthread_t block_in_read(int fd)
{
	static eventfd_t value;

	raw_batch_init(&batch, raw_open(), case_backend, 1);
	RAW_ADD(&batch, SYS_read, fd, (uintptr_t)&value, sizeof(value));

	const pthread_t thread = start_thread(submit, NULL);

	await_asleep(&submitter);
	return thread;
}

CASE(blocked_batch_holds_up_no_other, ON_PATHS)
{
	static const eventfd_t one = 1;
	const int fd = MUST(eventfd(0, 0));
	const pthread_t thread = block_in_read(fd);
	struct raw_batch other;

	raw_batch_init(&other, batch.fd, case_backend, 1);
	RAW_ADD(&other, SYS_write, fd, (uintptr_t)&one, sizeof(one));
	CHECK_EQ(raw_run(&other), 0);
	join_thread(thread);
	CHECK_EQ(batch.results->value, sizeof(one));
}

CASE(running_ring_is_busy, ON_RING)
{
	const int fd = MUST(eventfd(0, 0));
	const pthread_t thread = block_in_read(fd);

	/* If the second doorbell got in, this is what it would run. */
	batch.ops->nr = SYS_getpid;
	CHECK_EQ(raw_doorbell(&batch.ring, 0, 0), -EBUSY);
	MUST(eventfd_write(fd, 1));
	join_thread(thread);
	CHECK_EQ(*batch.ring.cq_tail, 1);
}

#define SCRIBBLED_OPS 32
#define SCRIBBLED_RUNS 2000

static volatile bool scribbling;
static struct batchdev_submission intact;

/* Mostly small, and so nearly valid; sometimes anything. */
static uint64_t wild(void)
{
	return lrand48() % 8 ? (uint64_t)lrand48() % SCRIBBLED_OPS
			     : (uint64_t)mrand48() << 32 ^ mrand48();
}

/* Only calls that ignore their arguments, and no store. */
static void scribble_on_op(volatile struct batchdev_op *op)
{
	static const uint16_t harmless[] = { SYS_getuid,      SYS_sched_yield,	SYS_exit,
					     BATCHDEV_NR_ADD, BATCHDEV_NR_LOAD, BATCHDEV_NR_SUB };

	op->nr =
		lrand48() % 64 ? harmless[lrand48() % COUNT_OF(harmless)] : 0x8000 | mrand48() << 9;
	op->references = lrand48() % 16 ? 0 : wild();
	op->flags = lrand48() % 16 ? 0 : wild();
	op->skip[lrand48() % 3] = lrand48() % 4 ? 0 : wild();
	op->args[lrand48() % BATCHDEV_MAX_ARGS] = wild();
}

/* An array is where it should be or far away, as bytes that are not ops could be any call. */
static void scribble_on_submission(volatile struct batchdev_submission *submission)
{
	submission->ops = intact.ops | (lrand48() % 16 ? 0 : 1UL << 62);
	submission->results = intact.results | (lrand48() % 16 ? 0 : 1UL << 62);
	submission->count = lrand48() % (SCRIBBLED_OPS + 1);
	submission->progress.cursor = lrand48() % 2 ? 0 : wild();
	submission->progress.skip = lrand48() % 2 ? 0 : wild();
}

static void scribble_on_indices(const struct raw_ring *ring)
{
	volatile uint32_t *const words[] = { ring->sq_head, ring->sq_tail, ring->cq_head,
					     ring->cq_tail,
					     (uint32_t *)(ring->memory + ring->params.sq.mask) };

	*words[lrand48() % COUNT_OF(words)] += wild() % 2 ? 1 : wild();
}

static void *scribble(void *unused)
{
	while (scribbling) {
		scribble_on_op(&batch.ops[lrand48() % SCRIBBLED_OPS]);
		batch.results[lrand48() % SCRIBBLED_OPS] =
			(struct batchdev_result){ wild(), wild() };
		scribble_on_submission(batch.submission);
		if (case_backend == BATCHDEV_BACKEND_RING)
			scribble_on_indices(&batch.ring);
		sched_yield();
	}
	return unused;
}

static void run_while_scribbled_on(void)
{
	scribbling = true;

	const pthread_t thread = start_thread(scribble, NULL);

	for (int run = 0; run < SCRIBBLED_RUNS; run++) {
		batch.submission->progress.cursor = 0;

		const long result = raw_submit(&batch);

		CHECK(!result || result == -EINVAL ||
		      (result == -EFAULT && case_backend == BATCHDEV_BACKEND_WRITE));
		if (case_backend == BATCHDEV_BACKEND_RING)
			CHECK_GE(raw_doorbell(&batch.ring, BATCHDEV_DOORBELL_ADOPT, 0), 0);
		sched_yield();
	}
	scribbling = false;
	join_thread(thread);
}

CASE(batch_is_rewritten_while_it_runs, ON_PATHS)
{
	raw_batch_init(&batch, raw_open(), case_backend, SCRIBBLED_OPS);
	for (int i = 0; i < SCRIBBLED_OPS; i++)
		RAW_ADD(&batch, SYS_sched_yield);
	intact = *batch.submission;
	become_nobody();

	/* Side by side, and then taking turns at each yield, which also works under emulation. */
	run_while_scribbled_on();
	pin_to_first_cpu();
	run_while_scribbled_on();

	*batch.submission = intact;
	batch.submission->count = 0;
	RAW_ADD(&batch, SYS_getuid);
	if (case_backend == BATCHDEV_BACKEND_RING) {
		*batch.ring.sq_head = *batch.ring.sq_tail;
		CHECK_EQ(raw_doorbell(&batch.ring, BATCHDEV_DOORBELL_ADOPT, 0), 0);
	}
	CHECK_EQ(raw_run(&batch), 0);
	CHECK_EQ(batch.results->value, NOBODY);
}
