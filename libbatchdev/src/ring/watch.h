/* SPDX-License-Identifier: MIT */
/*
 * Telling the owner of completions. A wait is on a futex, so that a ring has no
 * descriptor, which the program could close unawares, until the program asks for one.
 */
#ifndef BD_WATCH_H
#define BD_WATCH_H

#include "state.h"

/* For the server, after it may have completed entries. */
void bd_watch_announce(struct batchdev_ring *ring);

/* As batchdev_ring_wait(), for a ring with a worker. */
int bd_watch_wait(struct batchdev_ring *ring, int timeout_ms);

/* Leave the ring's eventfd readable only if there is a completion. */
void bd_watch_reset(struct batchdev_ring *ring);

/* Before the worker ends, since the kernel then forgets whose ID marks the eventfd. */
void bd_watch_hand_over(struct batchdev_ring *ring);

void bd_watch_close(struct batchdev_ring *ring);

#endif
