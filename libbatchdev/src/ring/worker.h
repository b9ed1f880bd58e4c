/* SPDX-License-Identifier: MIT */
/* A ring's worker: an ordinary thread that serves it, sleeps when idle, and can be interrupted. */
#ifndef BD_RING_WORKER_H
#define BD_RING_WORKER_H

#include "state.h"

/* After publishing an entry. */
void bd_ring_worker_wake(struct bd_ring_worker *worker);

/* Interrupt the worker for as long as it is on this entry, and stop doing so. */
void bd_ring_worker_interrupt(struct batchdev_ring *ring, uint32_t index);
void bd_ring_worker_leave_alone(struct batchdev_ring *ring);

/* End it, once every entry is cancelled. It may leave some for the owner to abandon. */
void bd_ring_worker_stop(struct batchdev_ring *ring);

#endif
