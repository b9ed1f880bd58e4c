/* SPDX-License-Identifier: MIT */
/*
 * The inside of struct batchdev_ring. The owner's thread queues and reaps. The
 * server, which is the worker or else the owner in submit, runs the entries.
 */
#ifndef BD_RING_STATE_H
#define BD_RING_STATE_H

#include <batchdev/ring.h>
#include <sys/types.h>

#include "base/process.h"

/* A batch between queueing and reaping, at the same index as its submission. */
struct bd_queued {
	struct batchdev_batch *batch;
	uint64_t user_data;
	/* Where its ops are in the mapping, or 0 if they are not there. */
	uint32_t first;
	/* The room taken, up to and including this batch, since the ring was made. */
	uint32_t room_end;
	volatile sig_atomic_t cancelled;
	/* The library finished it, so the batch has its results already, and these are set. */
	bool taken_over;
	int error;
	uint32_t cursor;
	uint32_t calls;
};

struct bd_ring_worker;

struct batchdev_ring {
	/* One of the driver's, or else own_mapping, which has just the indices. */
	struct bd_mapping *mapping;
	struct bd_queued *queued;
	struct bd_ring_worker *worker;
	enum batchdev_backend backend;
	uint32_t depth;
	unsigned int generation;

	/* The owner's. */
	uint32_t room_start;
	uint32_t room_end;
	uint64_t calls;
	uint32_t cancelled_count;

	/* The owner's, which the server reads. The eventfd is -1 until the program asks for it. */
	int event_fd;
	/* The thread whose ID the eventfd is marked with, or 0 if it has no mark. */
	pid_t event_mark;
	pid_t worker_id;
	bool waiting;
	bool stopping;

	/* The server's. The owner may read the last three. */
	bool rings_doorbell __attribute__((aligned(64)));
	uint32_t announced_tail;
	uint64_t crossings;
	enum batchdev_backend last_backend;
	enum batchdev_reason last_reason;

	struct bd_mapping own_mapping;
	uint32_t own_indices[5];
};

static inline bool bd_ring_has_driver(const struct batchdev_ring *ring)
{
	return ring->mapping != &ring->own_mapping;
}

static inline struct bd_queued *bd_ring_at(const struct batchdev_ring *ring, uint32_t index)
{
	return &ring->queued[index & ring->mapping->mask];
}

static inline bool bd_ring_has_work(const struct batchdev_ring *ring)
{
	return __atomic_load_n(ring->mapping->sq_tail, __ATOMIC_SEQ_CST) !=
	       __atomic_load_n(ring->mapping->sq_head, __ATOMIC_RELAXED);
}

static inline bool bd_ring_has_completion(const struct batchdev_ring *ring)
{
	return __atomic_load_n(ring->mapping->cq_tail, __ATOMIC_SEQ_CST) != *ring->mapping->cq_head;
}

/* While anyone attends, the server comes out of the driver after each completion. */
static inline void bd_ring_attend(struct batchdev_ring *ring, int change)
{
	__atomic_add_fetch(ring->mapping->notify, change, __ATOMIC_SEQ_CST);
}

static inline bool bd_ring_is_attended(const struct batchdev_ring *ring)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return __atomic_load_n(ring->mapping->notify, __ATOMIC_RELAXED);
}

/* Whether this is a child of the process that made the ring. */
static inline bool bd_ring_is_inherited(const struct batchdev_ring *ring)
{
	return ring->generation != bd_generation;
}

/* Whether the worker has been told to end. */
static inline bool bd_ring_is_stopping(const struct batchdev_ring *ring)
{
	return __atomic_load_n(&ring->stopping, __ATOMIC_SEQ_CST);
}

/* Run some entries, or wait up to poll_us for one. False if the queue stayed empty. */
bool bd_ring_serve(struct batchdev_ring *ring, uint32_t poll_us);

#endif
