/* SPDX-License-Identifier: MIT */
/* The device without the library. A function that returns no errno fails the case instead. */
#ifndef SUPPORT_RAW_H
#define SUPPORT_RAW_H

#include <batchdev/backend.h>
#include <linux/batchdev.h>
#include <stddef.h>

#define RAW_DEVICE "/dev/batch"

int raw_open_unbound(void);
/* Open and bind. */
int raw_open(void);

struct raw_ring {
	int fd;
	struct batchdev_ring_params params;
	char *memory;
	volatile uint32_t *sq_head, *sq_tail, *cq_head, *cq_tail;
	struct batchdev_submission *sq;
	struct batchdev_completion *cq;
};

/* Set up a ring and map it. */
void raw_ring_init(struct raw_ring *ring, int fd, uint32_t entries, uint32_t data_size);
/* The ioctl's value, or a negative errno. */
long raw_doorbell(const struct raw_ring *ring, uint8_t flags, uint32_t poll_us);

/* One batch, laid out for either path. Its arrays have pages of their own. */
struct raw_batch {
	int fd;
	enum batchdev_backend path; /* BATCHDEV_BACKEND_WRITE or BATCHDEV_BACKEND_RING */
	uint32_t capacity;
	struct batchdev_submission *submission;
	struct batchdev_op *ops;
	struct batchdev_result *results;
	struct raw_ring ring; /* of one entry, on the ring path */
};

void raw_batch_init(struct raw_batch *batch, int fd, enum batchdev_backend path, uint32_t capacity);

/* Append an op and return it: RAW_ADD(&batch, SYS_write, fd, (uintptr_t)"x", 1). */
#define RAW_ADD(batch, nr, ...) \
	raw_add(batch, nr, (const uint64_t[BATCHDEV_MAX_ARGS]){ __VA_ARGS__ })
struct batchdev_op *raw_add(struct raw_batch *batch, uint16_t nr, const uint64_t *args);

/*
 * Enter the driver once, from submission->progress. Returns 0 or a negative errno, which on the
 * ring path may be the completion's.
 */
long raw_submit(struct raw_batch *batch);

/* Submit from the first op, and again for as long as the state is PAUSED or SIGNALLED. */
long raw_run(struct raw_batch *batch);

#endif
