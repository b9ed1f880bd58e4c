// SPDX-License-Identifier: MIT

#include "raw.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

int raw_open_unbound(void)
{
	return MUST(open(RAW_DEVICE, O_RDWR));
}

int raw_open(void)
{
	struct batchdev_info info = { .flags = BATCHDEV_BIND_WRITE };
	const int fd = raw_open_unbound();

	MUST(ioctl(fd, BATCHDEV_IOC_BIND, &info));
	return fd;
}

void raw_ring_init(struct raw_ring *ring, int fd, uint32_t entries, uint32_t data_size)
{
	struct batchdev_ring_params params = { .entries = entries, .data_size = data_size };

	MUST(ioctl(fd, BATCHDEV_IOC_RING_SETUP, &params));

	char *memory = MUST(mmap(NULL, params.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				 (off_t)params.map_offset));

	*ring = (struct raw_ring){ .fd = fd,
				   .params = params,
				   .memory = memory,
				   .sq_head = (void *)(memory + params.sq.head),
				   .sq_tail = (void *)(memory + params.sq.tail),
				   .cq_head = (void *)(memory + params.cq.head),
				   .cq_tail = (void *)(memory + params.cq.tail),
				   .sq = (void *)(memory + params.sq.entries),
				   .cq = (void *)(memory + params.cq.entries) };
}

long raw_doorbell(const struct raw_ring *ring, uint8_t flags, uint32_t poll_us)
{
	return OR_ERRNO(ioctl(ring->fd, BATCHDEV_IOC_DOORBELL,
			      BATCHDEV_DOORBELL(ring->params.id, flags, poll_us)));
}

static void *new_pages(size_t size)
{
	return MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void raw_batch_init(struct raw_batch *batch, int fd, enum batchdev_backend path, uint32_t capacity)
{
	const size_t ops_size = capacity * sizeof(*batch->ops);
	const size_t results_size = capacity * sizeof(*batch->results);
	uintptr_t origin = 0;

	*batch = (struct raw_batch){ .fd = fd, .path = path, .capacity = capacity };
	if (path == BATCHDEV_BACKEND_RING) {
		raw_ring_init(&batch->ring, fd, 1, ops_size + results_size);
		origin = (uintptr_t)batch->ring.memory;
		batch->submission = batch->ring.sq;
		batch->ops = (void *)(batch->ring.memory + batch->ring.params.data);
		batch->results = (void *)(batch->ops + capacity);
	} else {
		CHECK_EQ(path, BATCHDEV_BACKEND_WRITE);
		batch->submission = new_pages(sizeof(*batch->submission));
		batch->ops = new_pages(ops_size);
		batch->results = new_pages(results_size);
	}
	batch->submission->ops = (uintptr_t)batch->ops - origin;
	batch->submission->results = (uintptr_t)batch->results - origin;
}

struct batchdev_op *raw_add(struct raw_batch *batch, uint16_t nr, const uint64_t *args)
{
	CHECK(batch->submission->count < batch->capacity);

	struct batchdev_op *op = &batch->ops[batch->submission->count++];

	*op = (struct batchdev_op){ .nr = nr };
	memcpy(op->args, args, sizeof(op->args));
	return op;
}

long raw_submit(struct raw_batch *batch)
{
	struct raw_ring *ring = &batch->ring;
	long result;

	if (batch->path == BATCHDEV_BACKEND_WRITE) {
		result = OR_ERRNO(write(batch->fd, batch->submission, sizeof(*batch->submission)));
		return result < 0 ? result : 0;
	}
	*ring->cq_head = *ring->cq_tail;
	*ring->sq_tail = *ring->sq_head + 1;
	ring->fd = batch->fd;
	result = raw_doorbell(ring, 0, 0);
	if (result < 0)
		return result;
	return *ring->cq_tail != *ring->cq_head ? ring->cq->error : 0;
}

long raw_run(struct raw_batch *batch)
{
	struct batchdev_progress *progress = &batch->submission->progress;
	long error;

	*progress = (struct batchdev_progress){ 0 };
	do
		error = raw_submit(batch);
	while (!error && (progress->state == BATCHDEV_STATE_PAUSED ||
			  progress->state == BATCHDEV_STATE_SIGNALLED));
	return error;
}
