/* SPDX-License-Identifier: MIT */
/*
 * Queue many batches, and run them all on one doorbell or on a worker thread.
 *
 * Batches run and complete in the order queued. From batchdev_ring_queue()
 * until it is reaped, a batch and its buffers belong to the ring: don't change,
 * read or free them. One thread at a time may use a ring. After fork, the child
 * gets -ECHILD from it, and may only free it.
 */
#ifndef BATCHDEV_RING_H
#define BATCHDEV_RING_H

#include <batchdev/batch.h>

BATCHDEV_BEGIN_DECLS

#define BATCHDEV_MAX_DEPTH 4096
#define BATCHDEV_ANY_CPU (-1)

struct batchdev_ring;

/*
 * Make a ring that holds up to depth batches between queueing and reaping.
 * Without the driver, auto gives the same ring on the emulator.
 */
int batchdev_ring_new(struct batchdev_ring **ring, unsigned int depth,
		      enum batchdev_backend backend);

/*
 * Stop the worker, promptly even if it is blocked in a call, and free the ring.
 * Batches that have not ended are abandoned: their clean-up ops run.
 */
void batchdev_ring_free(struct batchdev_ring *ring);

/*
 * Queue a batch. This makes no system call, unless it must wake a sleeping
 * worker. -EAGAIN: the ring is full, so reap. Or an error of batchdev_run().
 */
int batchdev_ring_queue(struct batchdev_ring *ring, struct batchdev_batch *batch,
			uint64_t user_data);

/* Run all that is queued, in this thread. With a worker there is no need, and it does nothing. */
int batchdev_ring_submit(struct batchdev_ring *ring);

/*
 * Take the oldest completion, whose batch then has its results. Returns 1, or 0
 * if there is none yet. It makes no system call, unless batchdev_ring_fd() is in
 * use. completion->error is what batchdev_run() would have returned.
 */
int batchdev_ring_reap(struct batchdev_ring *ring, struct batchdev_completion *completion);

/*
 * Sleep until there is a completion to reap; with no worker, submit instead.
 * timeout_ms is as for poll(2). Returns 0, -ETIMEDOUT, -EINTR, or -ENOENT if
 * nothing is queued.
 */
int batchdev_ring_wait(struct batchdev_ring *ring, int timeout_ms);

/*
 * A descriptor, owned by the ring, for poll(2) or an event loop. When it is
 * readable, reap until 0 is returned. Watching costs a few calls per completion.
 * One that was first asked for after the worker started is safe to lose to
 * close_range(2): the ring leaves its number alone, and the next call makes another.
 */
int batchdev_ring_fd(struct batchdev_ring *ring);

/*
 * Abandon a queued batch, interrupting the call in which it is blocked. It must
 * still be reaped, in its turn: with -ECANCELED, or with 0 if it ended first.
 * Returns 0, or -ENOENT if it is not in this ring.
 */
int batchdev_ring_cancel(struct batchdev_ring *ring, struct batchdev_batch *batch);

/*
 * Start a thread that polls the ring, so that queueing and reaping need no
 * system call. It sleeps after idle_us microseconds with no work, and is pinned
 * to cpu unless that is BATCHDEV_ANY_CPU. -EBUSY: the ring has a worker.
 *
 * Calls that act on the calling thread act on the worker. It blocks all signals
 * but one, with which the library interrupts it: SIGURG, or SIGWINCH if the
 * program uses SIGURG.
 */
int batchdev_ring_start_worker(struct batchdev_ring *ring, unsigned int idle_us, int cpu);

/* The need-wake-up flag: the worker sleeps, so the next queueing will make a system call. */
bool batchdev_ring_needs_wakeup(const struct batchdev_ring *ring);

/* How many times queueing has had to wake the worker. */
uint64_t batchdev_ring_wakeups(const struct batchdev_ring *ring);

/* What the ring has done so far. Crossings are those of the worker, if there is one. */
void batchdev_ring_report(const struct batchdev_ring *ring, struct batchdev_report *report);

BATCHDEV_END_DECLS

#endif
