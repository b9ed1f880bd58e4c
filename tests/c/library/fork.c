// SPDX-License-Identifier: MIT
/* Whatever other threads were doing at a fork, nothing stays locked in the child. */

#include <sys/eventfd.h>

#include "library.h"
#include "support/process.h"
#include "support/running.h"

#define FORKS 20

static struct batchdev_batch *shared;
static struct stall stall;

static void run_it_in_a_child(void)
{
	const pid_t child = SPAWN({
		/* A count of its own, so that the parent's run stays blocked. */
		MUST(dup2(MUST(eventfd(1, 0)), stall.fd));
		CHECK_EQ(batchdev_run(shared, NULL), 0);
		CHECK_EQ(batchdev_get_result(shared, stall.op), sizeof(eventfd_t));
		add_getpids(shared, 1000);
	});

	expect_success(child);
	CHECK_EQ(batchdev_run(shared, NULL), -EBUSY);
}

CASE(a_child_can_run_a_batch_that_another_thread_was_running, ON_BACKENDS | ON_WORKERS)
{
	shared = batchdev_new();
	stall = add_stall(shared);
	run_and_meanwhile(shared, &stall, run_it_in_a_child);
	batchdev_free(shared);
}

static bool finished;

/* Between them, these steps take every lock and flag that rings and the device have. */
static void use_a_worker(void)
{
	struct batchdev_ring *ring = new_ring_with_worker(10);
	BATCH(batch);

	add_getpids(batch, 10);
	run_getpids(batch);
	CHECK_EQ(batchdev_ring_queue(ring, batch, 0), 0);
	CHECK_EQ(await_completion(ring, 0), 0);
	check_getpids(batch);
	CHECK_EQ(batchdev_ring_queue(ring, batch, 1), 0);
	CHECK_EQ(batchdev_ring_cancel(ring, batch), 0);
	batchdev_ring_free(ring);
}

static void *use_workers(void *unused)
{
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED))
		use_a_worker();
	return unused;
}

CASE(a_child_can_use_workers_while_another_thread_does, ON_BACKENDS)
{
	const pthread_t thread = start_thread(use_workers, NULL);

	for (int round = 0; round < FORKS; round++)
		expect_success(SPAWN(use_a_worker()));
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	join_thread(thread);
}
