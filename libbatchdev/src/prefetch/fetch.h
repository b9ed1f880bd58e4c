/* SPDX-License-Identifier: MIT */
/*
 * Bringing one thing into the kernel's caches, and leaving no other trace. A name is first opened
 * with O_PATH, which opens no FIFO or device and triggers no automount. What it then proves to be
 * is opened through that descriptor, so nothing can take its place in between.
 */
#ifndef BD_PREFETCH_FETCH_H
#define BD_PREFETCH_FETCH_H

#include "engine/executor.h"
#include "task.h"

/* The kernel's own readahead takes over from there. */
#define BD_FETCH_BYTES ((size_t)1 << 20)
/* What the executor needs room for, and the most descriptors in use at once. */
#define BD_FETCH_OPS 16
#define BD_FETCH_DESCRIPTORS 3

/* What all threads share. */
struct bd_fetcher {
	struct bd_hint_ring *ring;
	/* /proc/self/fd */
	int descriptors;
	/* Of the listings that tasks now hold. */
	size_t listing_bytes;
};

void bd_fetch(struct bd_fetcher *fetcher, struct bd_executor *executor, struct bd_task *task);

/* Free what bd_fetch() put in the task. */
void bd_fetch_release(struct bd_fetcher *fetcher, struct bd_task *task);

#endif
