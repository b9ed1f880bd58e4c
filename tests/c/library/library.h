/* SPDX-License-Identifier: MIT */
/* What the library's own tests share. */
#ifndef TESTS_LIBRARY_H
#define TESTS_LIBRARY_H

#include <batchdev.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/check.h"
#include "support/fdinfo.h"

#define INT batchdev_int
#define PTR batchdev_ptr
#define REF batchdev_ref

/* Declares a batch that is freed at the end of the block. */
#define BATCH(name) \
	struct batchdev_batch *name __attribute__((cleanup(free_batch))) = batchdev_new()

static inline void free_batch(struct batchdev_batch **batch)
{
	batchdev_free(*batch);
}

static inline void add_getpids(struct batchdev_batch *batch, int count)
{
	while (count--)
		CHECK_GE(batchdev_syscall(batch, SYS_getpid, NULL, 0), 0);
}

static inline void check_getpids(const struct batchdev_batch *batch)
{
	const pid_t pid = getpid();

	for (int op = 0; op < batchdev_count(batch); op++)
		CHECK_EQ(batchdev_get_result(batch, op), pid);
}

static inline void run_getpids(struct batchdev_batch *batch)
{
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	check_getpids(batch);
}

/* Wait for the next completion, which must be this one, and return its error. */
static inline int await_completion(struct batchdev_ring *ring, uint64_t user_data)
{
	struct batchdev_completion completion;

	CHECK_EQ(batchdev_ring_wait(ring, 30000), 0);
	CHECK_EQ(batchdev_ring_reap(ring, &completion), 1);
	CHECK_EQ(completion.user_data, user_data);
	return completion.error;
}

static inline int bytes_waiting(int fd)
{
	int count;

	MUST(ioctl(fd, FIONREAD, &count));
	return count;
}

static inline bool is_open(int64_t fd)
{
	return fcntl((int)fd, F_GETFD) >= 0;
}

/* Open a descriptor, say so on one pipe, block on the other, and close it. Returns the open. */
static inline int add_blocking_ops(struct batchdev_batch *batch, int started_fd, int blocking_fd)
{
	static char byte;
	const int opened = batchdev_open(batch, "/dev/null", O_RDONLY, 0);

	batchdev_write(batch, INT(started_fd), "s", INT(1));
	batchdev_read(batch, INT(blocking_fd), &byte, INT(1));
	batchdev_write(batch, INT(started_fd), "e", INT(1));
	batchdev_close(batch, REF(opened));
	return opened;
}

/* That such a batch was given up at its read, and cleaned up. */
static inline void check_abandoned(const struct batchdev_batch *batch, int opened)
{
	CHECK_EQ(batchdev_get_status(batch, opened), BATCHDEV_STATUS_OK);
	CHECK_EQ(batchdev_get_status(batch, opened + 2), BATCHDEV_STATUS_NOT_RUN);
	CHECK_EQ(batchdev_get_status(batch, opened + 3), BATCHDEV_STATUS_NOT_RUN);
	CHECK_EQ(batchdev_get_result(batch, opened + 4), 0);
	CHECK(!is_open(batchdev_get_result(batch, opened)));
}

#endif
