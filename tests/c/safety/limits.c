// SPDX-License-Identifier: MIT
/* What one descriptor can take of the kernel's memory and time. */

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/cgroup.h"
#include "support/fdinfo.h"
#include "support/process.h"
#include "support/raw.h"

#define MEBIBYTE (1L << 20)

static struct batchdev_info limits_of(int fd)
{
	struct batchdev_info info = { 0 };

	MUST(ioctl(fd, BATCHDEV_IOC_BIND, &info));
	return info;
}

static long set_up_ring(int fd, uint32_t data_size)
{
	struct batchdev_ring_params params = { .entries = 1, .data_size = data_size };

	return OR_ERRNO(ioctl(fd, BATCHDEV_IOC_RING_SETUP, &params));
}

CASE(ring_bytes_are_capped, ONCE_IN_GUEST)
{
	const int fd = raw_open();
	const long cap = limits_of(fd).max_ring_bytes, page = getpagesize();

	CHECK_EQ(cap, 64 * MEBIBYTE);
	CHECK_EQ(set_up_ring(fd, cap), -ENOSPC);
	CHECK_EQ(set_up_ring(fd, cap - 2 * page), 0);
	CHECK_EQ(set_up_ring(fd, page), -ENOSPC);
	CHECK_EQ(set_up_ring(fd, 0), 0);
	CHECK_EQ(set_up_ring(fd, 0), -ENOSPC);
	CHECK_EQ(fdinfo_read(fd).ring_bytes, cap);
}

CASE(ring_count_is_capped, ONCE_IN_GUEST)
{
	const int fd = raw_open();
	const long cap = limits_of(fd).max_rings;

	CHECK_EQ(cap, 1024);
	for (long i = 0; i < cap; i++)
		CHECK_EQ(set_up_ring(fd, 0), 0);
	CHECK_EQ(set_up_ring(fd, 0), -ENOSPC);
	CHECK_EQ(fdinfo_read(fd).rings, cap);
}

static long charged(void)
{
	return atol(read_text(cgroup_file("memory.current")));
}

static void watch_the_charge(void)
{
	/* The kernel charges ahead, in lumps for each CPU. */
	const long size = 8 * MEBIBYTE, slack = 2 * MEBIBYTE;
	const int fd = raw_open();

	cgroup_add(getpid());

	const long before = charged();

	CHECK_EQ(set_up_ring(fd, size), 0);
	CHECK_GE(charged(), before + size - slack);
	close(fd);
	AWAIT(charged() < before + slack);
}

CASE(ring_is_charged_to_the_cgroup_until_release, ONCE_IN_GUEST)
{
	cgroup_create();
	expect_success(SPAWN(watch_the_charge()));
	cgroup_remove();
}

CASE(new_ring_holds_nothing_of_the_last, ONCE_IN_GUEST)
{
	pin_to_first_cpu();
	for (int round = 0; round < 4; round++) {
		struct raw_ring ring;

		raw_ring_init(&ring, raw_open(), 1, 16 * getpagesize());
		for (uint32_t i = 0; i < ring.params.map_size; i++)
			CHECK_EQ(ring.memory[i], 0);
		memset(ring.memory, 0xa5, ring.params.map_size);
		MUST(munmap(ring.memory, ring.params.map_size));
		close(ring.fd);
	}
}

CASE(long_batch_returns_to_user_space, ON_PATHS)
{
	const int fd = raw_open();
	const uint32_t budget = limits_of(fd).ops_per_submit;
	struct raw_batch batch;

	CHECK_EQ(budget, 1024);
	raw_batch_init(&batch, fd, case_backend, budget + 1);
	for (uint32_t i = 0; i <= budget; i++)
		RAW_ADD(&batch, SYS_getuid);
	CHECK_EQ(raw_submit(&batch), 0);
	CHECK_EQ(batch.submission->progress.state, BATCHDEV_STATE_PAUSED);
	CHECK_EQ(batch.submission->progress.cursor, budget);
	CHECK_EQ(raw_submit(&batch), 0);
	CHECK_EQ(batch.submission->progress.state, BATCHDEV_STATE_DONE);
	CHECK_EQ(fdinfo_read(fd).calls, budget + 1);
}

static struct raw_ring ring_of_empty_batches(uint32_t entries)
{
	struct raw_ring ring;

	raw_ring_init(&ring, raw_open(), entries, 0);
	for (uint32_t i = 0; i < entries; i++)
		ring.sq[i] = (struct batchdev_submission){ .ops = ring.params.data,
							   .results = ring.params.data,
							   .user_data = i };
	*ring.sq_tail = entries;
	return ring;
}

CASE(empty_entries_return_to_user_space, ON_RING)
{
	const struct raw_ring ring = ring_of_empty_batches(2048);

	CHECK_EQ(raw_doorbell(&ring, 0, 0), 1);
	CHECK_EQ(*ring.sq_head, 1024);
	CHECK_EQ(raw_doorbell(&ring, 0, 0), 0);
	CHECK_EQ(*ring.cq_tail, 2048);
}

CASE(unread_completions_are_kept, ON_RING)
{
	const struct raw_ring ring = ring_of_empty_batches(2);

	CHECK_EQ(raw_doorbell(&ring, 0, 0), 0);
	ring.sq[0].user_data = 2;
	*ring.sq_tail = 3;
	CHECK_EQ(raw_doorbell(&ring, 0, 0), 1);
	CHECK_EQ(ring.cq[0].user_data, 0);
	*ring.cq_head = 1;
	CHECK_EQ(raw_doorbell(&ring, 0, 0), 0);
	CHECK_EQ(ring.cq[0].user_data, 2);
}

CASE(driver_keeps_its_own_mask_and_head, ON_RING)
{
	const struct raw_ring ring = ring_of_empty_batches(2);

	*(uint32_t *)(ring.memory + ring.params.sq.mask) = ~0U;
	*ring.sq_head = *ring.cq_tail = 12345;
	CHECK_EQ(raw_doorbell(&ring, 0, 0), 0);
	CHECK(*ring.sq_head == 2 && *ring.cq_tail == 2);

	/* Told to adopt them, it takes any indices, and they wrap. */
	*ring.sq_head = *ring.cq_head = *ring.cq_tail = ~0U;
	*ring.sq_tail = 1;
	ring.sq[1].user_data = 7;
	CHECK_EQ(raw_doorbell(&ring, BATCHDEV_DOORBELL_ADOPT, 0), 0);
	CHECK(*ring.cq_tail == 1 && ring.cq[1].user_data == 7);
}
