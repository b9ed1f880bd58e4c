/* SPDX-License-Identifier: MIT */
/* The process's one limit on the threads of awaited calls and jobs, and on their descriptors. */
#ifndef BDPY_AIO_LIMIT_H
#define BDPY_AIO_LIMIT_H

#include "engine/thread_group.h"

/* What a thread is for. A helper is one that a job starts, and can do without. */
enum bdpy_share {
	BDPY_FOR_BATCH,
	BDPY_FOR_JOB,
	BDPY_FOR_HELPER
};

extern const struct bd_thread_limit bdpy_helper_limit;

/* Returns whether a thread may start. A batch or a job always may, if none is running. */
bool bdpy_limit_take(enum bdpy_share share);
void bdpy_limit_give(enum bdpy_share share);

/* For a thread that the system refused. Returns whether one of ours may be the cause. */
bool bdpy_limit_give_unused(enum bdpy_share share);

/* For a child of fork. */
void bdpy_limit_reset(void);

#endif
