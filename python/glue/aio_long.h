/* SPDX-License-Identifier: MIT */
/*
 * Finish a call that its batch left open: a long file or directory, a stream, or a failure.
 * Each takes the results of the transfers so far, sets the call's outcome, and closes fd.
 */
#ifndef BDPY_AIO_LONG_H
#define BDPY_AIO_LONG_H

#include "aio_call.h"
#include "engine/lane.h"

void bdpy_read_rest(struct bd_lane *lane, struct bdpy_call *call, int fd, int64_t first,
		    const char *spill, int64_t second);
void bdpy_write_rest(struct bd_lane *lane, struct bdpy_call *call, int fd, int64_t first);

#endif
