/* SPDX-License-Identifier: MIT */
/*
 * Finish a call that its batch left open: a long file or directory, a stream, or a failure.
 * Each takes the results of the transfers so far, sets the call's outcome, and closes fd.
 */
#ifndef BDPY_AIO_LONG_H
#define BDPY_AIO_LONG_H

#include "aio_call.h"
#include "engine/executor.h"

void bdpy_read_rest(struct bd_executor *executor, struct bdpy_call *call, int fd, int64_t first,
		    const char *spill, int64_t second);
void bdpy_write_rest(struct bd_executor *executor, struct bdpy_call *call, int fd, int64_t first);

/* For a write that was stopped before its file was open: make it, unless the file is special. */
void bdpy_write_anyway(struct bd_executor *executor, struct bdpy_call *call,
		       struct batchdev_op open);

static inline bool bdpy_was_stopped(int64_t result)
{
	return result == BATCHDEV_NOT_RUN || result == -EINTR;
}

#endif
