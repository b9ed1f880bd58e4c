// SPDX-License-Identifier: MIT
/* The owner's side of a ring: making it, queueing and reaping. */

#include <stdlib.h>

#include "device/pool.h"
#include "run/backends.h"
#include "run/transfer.h"
#include "watch.h"
#include "worker.h"

/* Room for ops in the ring's mapping. A batch that finds none borrows another from the pool. */
#define OPS_PER_QUEUE_ENTRY 256
#define LEAST_CAPACITY 4096
#define MOST_CAPACITY 32768

static int map_driver_ring(struct batchdev_ring *ring, uint32_t entries)
{
	const uint32_t capacity =
		bd_pool_size(entries * OPS_PER_QUEUE_ENTRY, LEAST_CAPACITY, MOST_CAPACITY);
	struct bd_mapping *mapping;
	int error = bd_pool_take(&mapping, bd_device_current(), entries, capacity);

	if (error)
		return error;
	mapping->stamp = 0;
	__atomic_store_n(&mapping->owner, NULL, __ATOMIC_RELAXED);
	*mapping->sq_head = *mapping->sq_tail = *mapping->cq_head = *mapping->cq_tail = 0;
	*mapping->notify = 0;
	ring->mapping = mapping;
	ring->rings_doorbell = true;
	return 0;
}

static void use_own_indices(struct batchdev_ring *ring, uint32_t entries)
{
	uint32_t *indices = ring->own_indices;

	ring->own_mapping = (struct bd_mapping){ .mask = entries - 1,
						 .sq_head = indices,
						 .sq_tail = indices + 1,
						 .cq_head = indices + 2,
						 .cq_tail = indices + 3,
						 .notify = indices + 4 };
	ring->mapping = &ring->own_mapping;
}

static int choose_mapping(struct batchdev_ring *ring)
{
	const uint32_t entries = bd_pool_size(ring->depth, 1, BATCHDEV_MAX_DEPTH);
	const int usable = batchdev_probe(ring->backend, &ring->last_reason);

	use_own_indices(ring, entries);
	if (usable < 0)
		return usable;
	ring->last_backend = usable;
	if (usable != BATCHDEV_BACKEND_RING)
		return 0;

	const int error = map_driver_ring(ring, entries);

	return ring->backend == BATCHDEV_BACKEND_AUTO ? 0 : error;
}

static void release(struct batchdev_ring *ring)
{
	if (bd_ring_has_driver(ring) && !bd_ring_is_inherited(ring))
		bd_pool_return(ring->mapping);
	bd_watch_close(ring);
	free(ring->worker);
	free(ring->queued);
	free(ring);
}

int batchdev_ring_new(struct batchdev_ring **ring, unsigned int depth,
		      enum batchdev_backend backend)
{
	const int resolved = bd_backend_resolve(backend);

	if (resolved < 0 || !depth || depth > BATCHDEV_MAX_DEPTH)
		return -EINVAL;

	struct batchdev_ring *made = aligned_alloc(_Alignof(struct batchdev_ring), sizeof(*made));

	if (!made)
		return -ENOMEM;
	*made = (struct batchdev_ring){
		.backend = resolved, .depth = depth, .generation = bd_generation, .event_fd = -1
	};

	int error = choose_mapping(made);

	if (!error) {
		made->queued = calloc(made->mapping->mask + 1, sizeof(*made->queued));
		error = made->queued ? 0 : -ENOMEM;
	}
	if (error)
		release(made);
	else
		*ring = made;
	return error;
}

/* Room is taken and given back in order. Returns the index for the first op, or 0 for no room. */
static uint32_t take_room(struct batchdev_ring *ring, uint32_t count)
{
	const uint32_t capacity = ring->mapping->capacity;

	if (count > capacity || !capacity)
		return 0;
	if (ring->room_start == ring->room_end)
		ring->room_start = ring->room_end = 0;

	const uint32_t offset = ring->room_end & (capacity - 1);
	const uint32_t padding = count > capacity - offset ? capacity - offset : 0;

	if (ring->room_end - ring->room_start + padding + count > capacity)
		return 0;
	ring->room_end += padding + count;
	return 1 + (padding ? 0 : offset);
}

int batchdev_ring_queue(struct batchdev_ring *ring, struct batchdev_batch *batch,
			uint64_t user_data)
{
	if (bd_ring_is_inherited(ring))
		return -ECHILD;
	if (bd_batch_is_busy(batch))
		return -EBUSY;

	struct bd_mapping *mapping = ring->mapping;
	const uint32_t tail = *mapping->sq_tail;
	const int error = bd_batch_prepare(batch);

	if (error)
		return error;
	if (tail - *mapping->cq_head == ring->depth)
		return -EAGAIN;

	const uint32_t first = batch->count ? take_room(ring, batch->count) : 0;

	bd_batch_begin(batch);
	*bd_ring_at(ring, tail) = (struct bd_queued){
		.batch = batch, .user_data = user_data, .first = first, .room_end = ring->room_end
	};
	if (first)
		bd_transfer_ops(mapping->ops + first, batch->ops, batch->count);
	/* With no room, the entry is op 0, at which the driver hands the batch back. */
	if (bd_ring_has_driver(ring))
		bd_mapping_describe(mapping, &mapping->sq[tail & mapping->mask], first,
				    first ? batch->count : 1);
	__atomic_store_n(mapping->sq_tail, tail + 1, __ATOMIC_RELEASE);
	if (ring->worker)
		bd_ring_worker_wake(ring->worker);
	return 0;
}

int batchdev_ring_submit(struct batchdev_ring *ring)
{
	if (bd_ring_is_inherited(ring))
		return -ECHILD;
	while (!ring->worker && bd_ring_has_work(ring))
		bd_ring_serve(ring, 0);
	return 0;
}

int batchdev_ring_wait(struct batchdev_ring *ring, int timeout_ms)
{
	if (bd_ring_is_inherited(ring))
		return -ECHILD;
	if (bd_ring_has_completion(ring))
		return 0;
	if (*ring->mapping->sq_tail == *ring->mapping->cq_head)
		return -ENOENT;
	return ring->worker ? bd_watch_wait(ring, timeout_ms) : batchdev_ring_submit(ring);
}

static bool was_interrupted(const struct batchdev_batch *batch)
{
	for (uint32_t op = 0; op < batch->result_count; op++) {
		if (batch->results[op].status == BATCHDEV_STATUS_FAILED &&
		    batch->results[op].value == -EINTR)
			return true;
	}
	return false;
}

static void collect_from_driver(const struct bd_mapping *mapping, uint32_t index,
				struct bd_queued *queued)
{
	const struct batchdev_completion *completion = &mapping->cq[index & mapping->mask];

	queued->error = completion->error;
	queued->cursor = completion->cursor;
	queued->calls = mapping->sq[index & mapping->mask].progress.calls;
	bd_transfer_results(queued->batch->results, mapping->results + queued->first,
			    queued->cursor);
}

int batchdev_ring_reap(struct batchdev_ring *ring, struct batchdev_completion *completion)
{
	if (bd_ring_is_inherited(ring))
		return -ECHILD;
	if (ring->event_fd >= 0 && !bd_ring_has_completion(ring))
		bd_watch_reset(ring);
	if (!bd_ring_has_completion(ring))
		return 0;

	const uint32_t head = *ring->mapping->cq_head;
	struct bd_queued *queued = bd_ring_at(ring, head);
	struct batchdev_batch *batch = queued->batch;

	if (!queued->taken_over)
		collect_from_driver(ring->mapping, head, queued);
	bd_batch_end(batch, queued->cursor);
	queued->batch = NULL;
	if (queued->cancelled) {
		if (!queued->error && was_interrupted(batch))
			queued->error = -ECANCELED;
		bd_ring_worker_leave_alone(ring);
		bd_ring_attend(ring, -1);
		ring->cancelled_count--;
	}
	*completion =
		(struct batchdev_completion){ queued->user_data, queued->error, queued->cursor };
	ring->calls += queued->calls;
	if (queued->first)
		ring->room_start = queued->room_end;
	__atomic_store_n(ring->mapping->cq_head, head + 1, __ATOMIC_RELEASE);
	return 1;
}

static void cancel_at(struct batchdev_ring *ring, uint32_t index)
{
	struct bd_queued *queued = bd_ring_at(ring, index);

	if (queued->cancelled)
		return;
	__atomic_store_n(&queued->cancelled, 1, __ATOMIC_SEQ_CST);
	ring->cancelled_count++;
	/* So that the driver does not go straight on into it from the entry before. */
	bd_ring_attend(ring, 1);
	bd_ring_worker_interrupt(ring, index);
}

int batchdev_ring_cancel(struct batchdev_ring *ring, struct batchdev_batch *batch)
{
	if (bd_ring_is_inherited(ring))
		return -ECHILD;
	for (uint32_t index = *ring->mapping->cq_head; index != *ring->mapping->sq_tail; index++) {
		if (bd_ring_at(ring, index)->batch == batch) {
			cancel_at(ring, index);
			return 0;
		}
	}
	return -ENOENT;
}

static void abandon_all(struct batchdev_ring *ring)
{
	struct batchdev_completion completion;

	/* The last first, or ending one would let the next begin. */
	for (uint32_t index = *ring->mapping->sq_tail; index != *ring->mapping->cq_head; index--)
		cancel_at(ring, index - 1);
	if (ring->worker) {
		bd_watch_hand_over(ring);
		bd_ring_worker_stop(ring);
	}
	batchdev_ring_submit(ring);
	while (batchdev_ring_reap(ring, &completion) > 0)
		continue;
}

void batchdev_ring_free(struct batchdev_ring *ring)
{
	if (!ring)
		return;
	if (!bd_ring_is_inherited(ring))
		abandon_all(ring);
	release(ring);
}

void batchdev_ring_report(const struct batchdev_ring *ring, struct batchdev_report *report)
{
	*report = (struct batchdev_report){
		.calls = ring->calls,
		.crossings = __atomic_load_n(&ring->crossings, __ATOMIC_RELAXED),
		.backend = __atomic_load_n(&ring->last_backend, __ATOMIC_RELAXED),
		.reason = __atomic_load_n(&ring->last_reason, __ATOMIC_RELAXED),
	};
}
