/* SPDX-License-Identifier: MIT */
/* The server's side of a ring: ring the doorbell, and finish what the driver can't. */
#ifndef BD_SERVE_H
#define BD_SERVE_H

#include "state.h"

/* Run some entries, or wait up to poll_us for one. False if the queue stayed empty. */
bool bd_ring_serve(struct batchdev_ring *ring, uint32_t poll_us);

#endif
