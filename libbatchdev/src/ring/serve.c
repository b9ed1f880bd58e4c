// SPDX-License-Identifier: MIT
/* The server's side of a ring: ring the doorbell, and finish what the driver can't. */

#include "base/clock.h"
#include "device/pool.h"
#include "run/run.h"
#include "run/transfer.h"
#include "watch.h"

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
	struct bd_queued *queued = bd_ring_at(ring, head);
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
		bd_transfer_results(queued->batch->results, mapping->results + queued->first,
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

/* What the polling doorbell does, for a ring with no driver. */
static bool spin(const struct batchdev_ring *ring, uint32_t poll_us)
{
	const int64_t deadline = bd_clock_now() + poll_us * BD_MICROSECOND;

	while (!bd_ring_has_work(ring)) {
		if (bd_clock_now() >= deadline || bd_ring_is_stopping(ring))
			return false;
	}
	return true;
}

static bool is_at_retried_op(const struct batchdev_ring *ring, uint32_t index)
{
	const struct bd_mapping *mapping = ring->mapping;
	const uint32_t cursor = mapping->sq[index & mapping->mask].progress.cursor;

	return mapping->ops[bd_ring_at(ring, index)->first + cursor].flags & BATCHDEV_OP_RETRY;
}

static bool serve_by_doorbell(struct batchdev_ring *ring, uint32_t poll_us, bool had_work)
{
	struct bd_mapping *mapping = ring->mapping;
	const uint32_t old_head = *mapping->sq_head;

	if (had_work)
		mapping->sq[old_head & mapping->mask].progress.state = BATCHDEV_STATE_NEW;

	const long result = bd_mapping_doorbell(mapping, poll_us);
	const uint32_t head = *mapping->sq_head;
	const unsigned int state = bd_ring_has_work(ring)
					   ? mapping->sq[head & mapping->mask].progress.state
					   : BATCHDEV_STATE_NEW;

	/* A doorbell that ended no batch says nothing of where the latest one ended. */
	if (head == old_head)
		record(ring, 1, ring->last_backend, ring->last_reason);
	else
		record(ring, 1, BATCHDEV_BACKEND_RING, BATCHDEV_REASON_NONE);
	if (state == BATCHDEV_STATE_NEW) {
		/* The descriptor is gone, or a filter answers in the driver's place. */
		if (result < 0 || (had_work && head == old_head))
			ring->rings_doorbell = false;
		return result != 0 || !ring->rings_doorbell;
	}
	/* Only the resume loop can tell when a call's interruptions will never end. */
	if (state != BATCHDEV_STATE_PAUSED &&
	    (state != BATCHDEV_STATE_SIGNALLED || is_at_retried_op(ring, head)))
		take_over(ring, result);
	return true;
}

bool bd_ring_serve(struct batchdev_ring *ring, uint32_t poll_us)
{
	const bool has_work = bd_ring_has_work(ring);
	const struct bd_queued *next = bd_ring_at(ring, *ring->mapping->sq_head);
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
