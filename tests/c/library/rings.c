// SPDX-License-Identifier: MIT
/* Queueing many batches on a ring, with a worker and without. */

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "library.h"
#include "support/process.h"

static struct batchdev_ring *new_ring(unsigned int depth)
{
	struct batchdev_ring *ring;

	CHECK_EQ(batchdev_ring_new(&ring, depth, BATCHDEV_BACKEND_DEFAULT), 0);
	if (case_on_worker)
		CHECK_EQ(batchdev_ring_start_worker(ring, 100, BATCHDEV_ANY_CPU), 0);
	return ring;
}

CASE(one_doorbell_drains_many_batches, ON_RING)
{
	struct batchdev_ring *ring = new_ring(32);
	struct batchdev_batch *batches[32];
	struct batchdev_report report;

	for (int i = 0; i < 32; i++) {
		batches[i] = batchdev_new();
		add_getpids(batches[i], 4);
		CHECK_EQ(batchdev_ring_queue(ring, batches[i], i), 0);
	}
	CHECK_EQ(batchdev_ring_submit(ring), 0);
	for (int i = 0; i < 32; i++) {
		CHECK_EQ(await_completion(ring, i), 0);
		check_getpids(batches[i]);
		batchdev_free(batches[i]);
	}
	batchdev_ring_report(ring, &report);
	CHECK_EQ(report.calls, 128);
	CHECK_EQ(report.crossings, 1);
	CHECK_EQ(fdinfo_of_library().entries, 1);
	batchdev_ring_free(ring);
}

CASE(batches_of_any_size_complete_in_order, ON_BACKENDS | ON_WORKERS)
{
	const int sizes[] = { 3, 0, 3000, 1, 2000, 9000, 7 };
	struct batchdev_batch *batches[COUNT_OF(sizes)];
	struct batchdev_ring *ring = new_ring(3);
	const uint64_t count = COUNT_OF(sizes);

	for (uint64_t i = 0; i < count; i++) {
		batches[i] = batchdev_new();
		add_getpids(batches[i], sizes[i]);
	}
	for (uint64_t turn = 0; turn < 3 * count + 3; turn++) {
		if (turn >= 3) {
			CHECK_EQ(await_completion(ring, turn - 3), 0);
			check_getpids(batches[(turn - 3) % count]);
		}
		if (turn < 3 * count)
			CHECK_EQ(batchdev_ring_queue(ring, batches[turn % count], turn), 0);
	}
	batchdev_ring_free(ring);
	for (uint64_t i = 0; i < count; i++)
		batchdev_free(batches[i]);
}

CASE(a_call_that_is_handed_back_keeps_its_place, ON_BACKENDS | ON_WORKERS)
{
	struct batchdev_ring *ring = new_ring(2);
	BATCH(first);
	BATCH(second);
	const int answer = BATCHDEV_SYSCALL(first, SYS_prctl, INT(PR_GET_DUMPABLE));
	const int sum = batchdev_add(first, REF(answer), INT(10));

	add_getpids(second, 2);
	CHECK_EQ(batchdev_ring_queue(ring, first, 1), 0);
	CHECK_EQ(batchdev_ring_queue(ring, second, 2), 0);
	CHECK_EQ(await_completion(ring, 1), 0);
	CHECK_EQ(await_completion(ring, 2), 0);
	CHECK_EQ(batchdev_get_result(first, sum), prctl(PR_GET_DUMPABLE) + 10);
	check_getpids(second);
	batchdev_ring_free(ring);
}

CASE(misuse_is_refused, ON_BACKENDS | ON_WORKERS)
{
	struct batchdev_ring *ring = new_ring(1), *unmade;
	struct batchdev_completion completion;
	BATCH(first);
	BATCH(second);

	CHECK_EQ(batchdev_ring_new(&unmade, 0, BATCHDEV_BACKEND_AUTO), -EINVAL);
	CHECK_EQ(batchdev_ring_new(&unmade, BATCHDEV_MAX_DEPTH + 1, BATCHDEV_BACKEND_AUTO),
		 -EINVAL);
	CHECK_EQ(batchdev_ring_reap(ring, &completion), 0);
	CHECK_EQ(batchdev_ring_wait(ring, -1), -ENOENT);
	CHECK_EQ(batchdev_ring_queue(ring, first, 1), 0);
	CHECK_EQ(batchdev_ring_queue(ring, first, 2), -EBUSY);
	CHECK_EQ(batchdev_run(first, NULL), -EBUSY);
	CHECK_EQ(batchdev_ring_queue(ring, second, 3), -EAGAIN);
	CHECK_EQ(batchdev_ring_cancel(ring, second), -ENOENT);
	CHECK_EQ(await_completion(ring, 1), 0);
	batchdev_ring_free(ring);
}

CASE(a_batch_cancelled_in_the_queue_does_not_run, ON_BACKENDS | ON_WORKERS)
{
	struct batchdev_ring *ring = new_ring(3);
	int gate[2];
	char byte;
	BATCH(before);
	BATCH(cancelled);
	BATCH(after);

	MUST(pipe(gate));
	batchdev_read(before, INT(gate[0]), &byte, INT(1));
	batchdev_mkdirat(cancelled, INT(AT_FDCWD), "made", 0700);
	add_getpids(after, 1);
	CHECK_EQ(batchdev_ring_queue(ring, before, 1), 0);
	CHECK_EQ(batchdev_ring_queue(ring, cancelled, 2), 0);
	CHECK_EQ(batchdev_ring_queue(ring, after, 3), 0);
	CHECK_EQ(batchdev_ring_cancel(ring, cancelled), 0);
	MUST(write(gate[1], "x", 1));

	CHECK_EQ(await_completion(ring, 1), 0);
	CHECK_EQ(await_completion(ring, 2), -ECANCELED);
	CHECK_EQ(await_completion(ring, 3), 0);
	CHECK_EQ(batchdev_get_result(before, 0), 1);
	CHECK_EQ(OR_ERRNO(access("made", F_OK)), -ENOENT);
	check_getpids(after);
	batchdev_ring_free(ring);
}

CASE(the_descriptor_is_readable_while_there_is_something_to_reap, ON_BACKENDS | ON_WORKERS)
{
	struct batchdev_ring *ring = new_ring(1);
	struct pollfd event = { batchdev_ring_fd(ring), POLLIN, 0 };
	struct batchdev_completion completion;
	BATCH(batch);

	add_getpids(batch, 1);
	CHECK_EQ(poll(&event, 1, 0), 0);
	for (int turn = 0; turn < 200; turn++) {
		CHECK_EQ(batchdev_ring_queue(ring, batch, turn), 0);
		CHECK_EQ(batchdev_ring_submit(ring), 0);
		do
			CHECK_EQ(poll(&event, 1, 30000), 1);
		while (!batchdev_ring_reap(ring, &completion));
		CHECK_EQ(completion.user_data, turn);
		CHECK_EQ(batchdev_ring_reap(ring, &completion), 0);
	}
	if (!case_on_worker)
		CHECK_EQ(poll(&event, 1, 0), 0);
	batchdev_ring_free(ring);
}

CASE(a_ring_stays_with_the_parent, ON_BACKENDS | ON_WORKERS)
{
	struct batchdev_ring *ring = new_ring(2);
	int status;
	BATCH(batch);

	add_getpids(batch, 10);
	CHECK_EQ(batchdev_ring_queue(ring, batch, 1), 0);
	if (!MUST(fork())) {
		CHECK_EQ(batchdev_ring_submit(ring), -ECHILD);
		CHECK_EQ(batchdev_ring_wait(ring, -1), -ECHILD);
		batchdev_ring_free(ring);
		run_getpids(batch);
		_exit(0);
	}
	MUST(wait(&status));
	CHECK_EQ(status, 0);
	CHECK_EQ(await_completion(ring, 1), 0);
	check_getpids(batch);
	batchdev_ring_free(ring);
}

CASE(a_ring_outlives_the_descriptor, ON_RING | ON_RING_WORKER)
{
	struct batchdev_ring *ring = new_ring(1);
	BATCH(batch);

	add_getpids(batch, 10);
	for (int turn = 0; turn < 2; turn++) {
		CHECK_EQ(batchdev_ring_queue(ring, batch, turn), 0);
		CHECK_EQ(await_completion(ring, turn), 0);
		check_getpids(batch);
		/* A worker that is still polling would serve the next turn on the closed one. */
		AWAIT(!case_on_worker || batchdev_ring_needs_wakeup(ring));
		MUST(close(fdinfo_find_device()));
	}
	batchdev_ring_free(ring);
}
