// SPDX-License-Identifier: MIT
/* The second thread, which rewrites what the driver is reading and competes for the ring. */

#include <pthread.h>
#include <time.h>

#include "fuzz.h"

#define REWRITES_PER_BURST 32

/* Batches lie at the end of their room. */
static uint32_t draw_index(void)
{
	return MAX_OPS - 1 - below(PICK(8, 64, MAX_OPS));
}

static uint64_t sometimes_spoiled(uint64_t address)
{
	return one_in(4) ? address | PICK(1, 4, 1UL << 47, 1UL << 63) : address;
}

static void rewrite_submission(volatile struct batchdev_submission *submission, uint64_t ops,
			       uint64_t results)
{
	const uint32_t number = PICK(below(16), below(MAX_OPS), 1U << 26, 1U << 28, UINT32_MAX);

	switch (below(8)) {
	case 0:
		submission->ops =
			sometimes_spoiled(ops + draw_index() * sizeof(struct batchdev_op));
		break;
	case 1:
		submission->results =
			sometimes_spoiled(results + draw_index() * sizeof(struct batchdev_result));
		break;
	case 2:
		submission->count = number;
		break;
	case 3:
		submission->progress.cursor = one_in(2) ? 0 : number;
		break;
	case 4:
		submission->progress.skip = number;
		break;
	case 5:
		submission->progress.calls = number;
		break;
	case 6:
		submission->flags = below(3);
		break;
	default:
		submission->reserved[below(2)] = one_in(4);
	}
}

static void rewrite_result(volatile struct batchdev_result *result)
{
	result->status = below(4);
	result->value = PICK(0, below(64), ARENA, bad_address());
}

static void rewrite(void)
{
	const struct raw_ring *ring = &episode.ring;
	const bool in_ring = one_in(2);
	void *ops = in_ring ? ring->memory + RING_OPS : (void *)WRITE_OPS;
	void *results = in_ring ? ring->memory + RING_RESULTS : (void *)WRITE_RESULTS;
	const uint32_t entry = (*ring->sq_head + below(2)) & (ring->params.entries - 1);

	if (!one_in(4))
		ops_rewrite_word((struct batchdev_op *)ops + draw_index());
	else if (one_in(2))
		rewrite_result((struct batchdev_result *)results + draw_index());
	else if (!in_ring)
		rewrite_submission((void *)WRITE_SUBMISSION, WRITE_OPS, WRITE_RESULTS);
	else if (one_in(2))
		rewrite_submission(&ring->sq[entry], RING_OPS, RING_RESULTS);
	else
		ring_scramble_index();
}

static void *race(void *seed)
{
	random_state = (uintptr_t)seed;
	signals_start();
	for (;;) {
		/* Emulated CPUs take turns, and waking from a sleep is what cuts in on the other.
		 */
		const struct timespec nap = { .tv_nsec = below(400000) };

		for (int i = 0; i < REWRITES_PER_BURST; i++)
			rewrite();
		COUNT(rewrites, REWRITES_PER_BURST);
		files_shuffle();
		if (one_in(8))
			check_raced(BY_DOORBELL, ring_doorbell(below(2)));
		if (!one_in(4))
			nanosleep(&nap, NULL);
	}
	return NULL;
}

void race_start(void)
{
	pthread_t thread;

	EXPECT_EQ(pthread_create(&thread, NULL, race, (void *)random_next(&random_state)), 0);
}
