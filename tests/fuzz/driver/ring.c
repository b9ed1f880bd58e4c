// SPDX-License-Identifier: MIT
/* Rounds that submit by ring. */

#include "fuzz.h"

#define MOST_QUEUED 8
#define MOST_DOORBELLS 24
#define RESULTS_SIZE (MAX_OPS * sizeof(struct batchdev_result))

static struct raw_ring *const ring = &episode.ring;

static uint32_t mask(void)
{
	return ring->params.entries - 1;
}

/* A calm episode's ring may have more room for results after the ops, to try the last byte. */
void ring_set_up(void)
{
	const uint32_t entries = 1U << PICK(0, 1, 2, 3, 3, 3, 6, 9);
	const uint32_t queues = entries * (sizeof(*ring->sq) + sizeof(*ring->cq));
	const uint32_t size = RING_OPS_END + (!episode.raced && one_in(2) ? RESULTS_SIZE : 0);

	raw_ring_init(ring, DEVICE_FD, entries, size - queues - PAGE / 2);
	CHECK_EQ(ring->params.map_size, size);
	CHECK_LE(ring->params.data, RING_RESULTS);
}

long ring_doorbell(uint8_t flags)
{
	const uint32_t poll_us = one_in(8) ? PICK(1, 50, 500, one_in(4) ? UINT32_MAX : 2) : 0;

	COUNT(polls, poll_us > 0);
	*(volatile uint32_t *)(ring->memory + ring->params.notify) = below(2);
	return noted(BY_DOORBELL, raw_doorbell(ring, flags, poll_us));
}

void ring_scramble_index(void)
{
	volatile uint32_t *const words[] = {
		ring->sq_head,
		ring->sq_tail,
		ring->cq_head,
		ring->cq_tail,
		(uint32_t *)(ring->memory + ring->params.sq.mask),
	};
	volatile uint32_t *word = words[below(COUNT_OF(words))];

	*word = PICK(*word + 1, *word + 1, *word - 1, *word + mask() + 1, 0, UINT32_MAX,
		     *word + (1U << 31), random_next(&random_state));
}

/* Empty both queues, at indices that may soon wrap. */
static void rewind_queues(void)
{
	*ring->sq_head = *ring->sq_tail = PICK(0, -below(8), random_next(&random_state));
	*ring->cq_head = *ring->cq_tail = PICK(0, -below(8), *ring->sq_head);

	const long result = ring_doorbell(BATCHDEV_DOORBELL_ADOPT);

	if (episode.raced)
		check_raced(BY_DOORBELL, result);
	else
		EXPECT(result == 0 || result == 1, "%ld", result);
}

/* An offset at which the array does not lie whole in the ring's room. */
static uint64_t outside(uint64_t offset, uint64_t size)
{
	/* Torn, the other kind of offset could point ops at results. */
	if (episode.raced || one_in(2))
		return offset | 1UL << (24 + below(40));
	return PICK(0, ring->params.data - 8, ring->params.map_size - size + 8, -size, -8UL);
}

static void spoil_placing(struct batch *batch)
{
	struct batchdev_submission *entry = &batch->before;

	batch->malformed = true;
	if (one_in(3))
		entry->count |= 1U << (16 + below(16));
	else if (one_in(2))
		entry->ops = outside(entry->ops, entry->count * sizeof(*batch->ops));
	else
		entry->results = outside(entry->results, entry->count * sizeof(*batch->results));
}

/* Take the batch's room from the end of what is left. */
static void draw_batch(struct batch *batch, uint32_t *room)
{
	const uint32_t count = submission_draw_count(*room == MAX_OPS ? MAX_OPS - 512 : 0);
	const uint32_t first = *room -= count;
	const uint64_t ops = RING_OPS + first * sizeof(*batch->ops);
	const uint64_t results =
		first * sizeof(*batch->results) +
		(ring->params.map_size > RING_OPS_END ? RING_OPS_END : RING_RESULTS);

	batch->ops = (void *)(ring->memory + ops);
	batch->results = (void *)(ring->memory + results);
	ops_generate((void *)(ring->memory + ops), count);
	memset(batch->results, POISON_BYTE, count * sizeof(*batch->results));
	submission_start(batch, ops, results, count);
	if (one_in(16))
		submission_spoil(batch);
	else if (one_in(12))
		spoil_placing(batch);
}

/* Field by field, as the other thread's doorbell may be reading it. */
static void publish(volatile struct batchdev_submission *entry,
		    const struct batchdev_submission *from)
{
	entry->ops = from->ops;
	entry->results = from->results;
	entry->count = from->count;
	entry->flags = from->flags;
	entry->user_data = from->user_data;
	entry->progress = from->progress;
	entry->reserved[0] = from->reserved[0];
	entry->reserved[1] = from->reserved[1];
}

static void check_completed(const struct batch *batch, const struct batchdev_submission *entry,
			    const struct batchdev_completion *completion)
{
	EXPECT_EQ(completion->user_data, batch->before.user_data);
	EXPECT_EQ(completion->cursor, entry->progress.cursor);
	EXPECT_EQ(entry->progress.state,
		  completion->error ? BATCHDEV_STATE_INVALID : BATCHDEV_STATE_DONE);
	if (batch->malformed) {
		EXPECT_EQ(completion->error, -EINVAL);
		EXPECT_EQ(completion->cursor, batch->before.progress.cursor);
	} else {
		check_stretch(BY_DOORBELL, batch, &entry->progress, completion->error);
	}
}

/* The doorbell came back with this entry at the head. */
static void check_waiting(struct batch *batch, struct batchdev_submission *entry, long result,
			  bool give_up)
{
	struct batchdev_progress *progress = &entry->progress;

	if (progress->state == BATCHDEV_STATE_NEW) {
		EXPECT_EQ(result, 1);
		return;
	}
	EXPECT(!batch->malformed, "state %u", progress->state);
	check_stretch(BY_DOORBELL, batch, progress, result == 1 ? 0 : result ?: 1);
	EXPECT(submission_resume(progress, entry->count), "state %u", progress->state);
	if (give_up)
		progress->cursor = entry->count;
	progress->state = BATCHDEV_STATE_NEW;
	batch->before.progress = *progress;
}

static void drain_calmly(struct batch *batches, uint32_t queued)
{
	const uint32_t sq_start = *ring->sq_head, cq_start = *ring->cq_tail;
	uint32_t completed = 0;

	for (int doorbells = 0; completed < queued; doorbells++) {
		const bool full = *ring->cq_tail - *ring->cq_head > mask();
		const long result = ring_doorbell(one_in(4) ? BATCHDEV_DOORBELL_ADOPT : 0);
		const uint32_t now_completed = *ring->sq_head - sq_start;

		EXPECT(completed <= now_completed && now_completed <= (full ? completed : queued),
		       "from %u to %u of %u", completed, now_completed, queued);
		EXPECT_EQ(*ring->cq_tail - cq_start, now_completed);
		EXPECT(*ring->cq_tail - *ring->cq_head <= mask() + 1, "tail %u", *ring->cq_tail);
		COUNT(full_queues, full);
		for (; completed < now_completed; completed++)
			check_completed(&batches[completed],
					&ring->sq[(sq_start + completed) & mask()],
					&ring->cq[(cq_start + completed) & mask()]);
		if (completed < queued)
			check_waiting(&batches[completed],
				      &ring->sq[(sq_start + completed) & mask()], result,
				      doorbells >= MOST_DOORBELLS);
		else
			EXPECT(result == 0 || result == 1, "%ld", result);
		if (full || one_in(2))
			*ring->cq_head = *ring->cq_tail;
	}
}

/* With indices that can't be trusted, old entries run again and nothing can be foretold. */
static void drain_blindly(void)
{
	for (int doorbells = 0; doorbells < 4; doorbells++) {
		struct batchdev_submission *entry = &ring->sq[*ring->sq_head & mask()];

		check_raced(BY_DOORBELL, ring_doorbell(below(2)));
		submission_resume(&entry->progress, entry->count);
		if (one_in(2))
			*ring->cq_head = *ring->cq_tail;
	}
	rewind_queues();
}

void ring_round(void)
{
	const uint32_t queued = 1 + below(mask() < MOST_QUEUED ? mask() + 1 : MOST_QUEUED);
	struct batch batches[MOST_QUEUED];
	uint32_t room = MAX_OPS;

	for (uint32_t i = 0; i < queued; i++) {
		draw_batch(&batches[i], &room);
		publish(&ring->sq[(*ring->sq_tail + i) & mask()], &batches[i].before);
	}
	__atomic_store_n(ring->sq_tail, *ring->sq_tail + queued, __ATOMIC_RELEASE);

	if (!episode.raced && !one_in(8)) {
		drain_calmly(batches, queued);
		return;
	}
	while (one_in(2))
		ring_scramble_index();
	drain_blindly();
}
