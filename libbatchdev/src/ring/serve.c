// SPDX-License-Identifier: MIT
/* The server's side of a ring: ring the doorbell, and finish what the driver can't. */

#include <time.h>

#include "run/copy.h"
#include "queue.h"

static void record(struct batchdev_ring *ring, uint64_t crossings, enum batchdev_backend backend,
		   enum batchdev_reason reason)
{
	__atomic_store_n(&ring->crossings, ring->crossings + crossings, __ATOMIC_RELAXED);
	__atomic_store_n(&ring->last_backend, backend, __ATOMIC_RELAXED);
	__atomic_store_n(&ring->last_reason, reason, __ATOMIC_RELAXED);
}

/* Finish the entry at the head with the ordinary resume loop, and retire it. */
static void take_over(struct batchdev_ring *ring, long submitted)
{
	struct bd_mapping *mapping = ring->mapping;
	const uint32_t head = *mapping->sq_head;
	struct bd_queued *queued = bd_queue_at(ring, head);
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { .interrupt = &queued->cancelled,
						  .report = &report };
	struct bd_run run;
	struct batchdev_progress *progress = &run.machine.progress;

	bd_run_init(&run, queued->batch, &options, ring->backend);
	if (queued->first) {
		*progress = mapping->sq[head & mapping->mask].progress;
		if (progress->state == BATCHDEV_STATE_NEW)
			progress->state = BATCHDEV_STATE_PAUSED;
		bd_copy_results(queued->batch->results, mapping->results + queued->first,
				progress->cursor);
	}
	queued->error = bd_run_resume(&run, submitted);
	queued->cursor = progress->cursor;
	queued->calls = progress->calls;
	queued->taken_over = true;
	record(ring, report.crossings, report.backend, report.reason);

	__atomic_store_n(mapping->sq_head, head + 1, __ATOMIC_SEQ_CST);
	__atomic_store_n(mapping->cq_tail, head + 1, __ATOMIC_RELEASE);
}

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* What the polling doorbell does, for a ring with no driver. */
static bool spin(const struct batchdev_ring *ring, uint32_t poll_us)
{
	const uint64_t deadline = now_us() + poll_us;

	while (!bd_queue_has_work(ring)) {
		if (now_us() >= deadline || bd_worker_is_stopping(ring->worker))
			return false;
	}
	return true;
}

static bool serve_by_doorbell(struct batchdev_ring *ring, uint32_t poll_us, bool had_work)
{
	struct bd_mapping *mapping = ring->mapping;
	const uint32_t old_head = *mapping->sq_head;

	if (had_work)
		mapping->sq[old_head & mapping->mask].progress.state = BATCHDEV_STATE_NEW;

	const long result = bd_mapping_doorbell(mapping, poll_us);
	const uint32_t head = *mapping->sq_head;
	const unsigned int state = bd_queue_has_work(ring)
					   ? mapping->sq[head & mapping->mask].progress.state
					   : BATCHDEV_STATE_NEW;

	record(ring, 1, BATCHDEV_BACKEND_RING, BATCHDEV_REASON_NONE);
	if (state == BATCHDEV_STATE_NEW) {
		/* The descriptor is gone, or a filter answers in the driver's place. */
		if (result < 0 || (had_work && head == old_head))
			ring->rings_doorbell = false;
		return result != 0 || !ring->rings_doorbell;
	}
	if (state != BATCHDEV_STATE_PAUSED && state != BATCHDEV_STATE_SIGNALLED)
		take_over(ring, result);
	return true;
}

bool bd_queue_serve(struct batchdev_ring *ring, uint32_t poll_us)
{
	const bool has_work = bd_queue_has_work(ring);
	const struct bd_queued *next = bd_queue_at(ring, *ring->mapping->sq_head);
	/* Only a polling doorbell can be told to stop short of a cancelled entry. */
	const bool may_overrun = !poll_us && ring->cancelled_count;
	bool busy = true;

	if (ring->mapping->device != bd_device_current())
		ring->rings_doorbell = false;

	if (has_work && (!ring->rings_doorbell || !next->first || next->cancelled || may_overrun))
		take_over(ring, 0);
	else if (ring->rings_doorbell)
		busy = serve_by_doorbell(ring, poll_us, has_work);
	else
		busy = spin(ring, poll_us);
	bd_watch_announce(ring);
	return busy;
}
