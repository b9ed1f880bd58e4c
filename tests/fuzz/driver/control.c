// SPDX-License-Identifier: MIT
/* Rounds of ioctl and mmap input, each with the answer that the manual gives for it. */

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

#define MAX_RINGS 1024
#define MAX_RING_ENTRIES 4096
#define MAX_RING_BYTES (64 << 20)

/* What has been done to CONTROL_FD. */
static bool bound, bound_for_write;
static uint32_t ring_count, ring_bytes;
static struct batchdev_ring_params rings[MAX_RINGS];

static union {
	struct batchdev_info info;
	struct batchdev_ring_params params;
	char bytes[2 * PAGE];
} argument;

static long owner_error(int fd)
{
	return fd == FOREIGN_FD ? -EPERM : bound ? 0 : -EBADFD;
}

static long control(int fd, unsigned long command, const void *pointer)
{
	return noted(BY_IOCTL, OR_ERRNO(ioctl(fd, command, pointer)));
}

/* Send the argument, now and then in a bad shape, for which *error is then set. */
static long send_argument(int fd, unsigned long command, long *error)
{
	const size_t known = _IOC_SIZE(command);
	const void *pointer = &argument;
	size_t size = one_in(8) ? known + below(PAGE - known + 1) : known;

	if (one_in(16)) {
		size = below(known);
		*error = -EINVAL;
	} else if (one_in(16)) {
		size = PAGE + 1 + below(_IOC_SIZEMASK - PAGE);
		*error = -E2BIG;
	} else if (one_in(16)) {
		pointer = (void *)bad_address();
		*error = -EFAULT;
	} else if (size > known && one_in(2)) {
		argument.bytes[known + below(size - known)] = 1;
		*error = -E2BIG;
	}
	return control(fd, (command & ~IOCSIZE_MASK) | size << IOCSIZE_SHIFT, pointer);
}

static void try_bind(int fd)
{
	const bool for_write = one_in(2);
	long error = fd == FOREIGN_FD ? -EPERM : 0;

	argument.info.flags = for_write ? BATCHDEV_BIND_WRITE : 0;
	if (one_in(4)) {
		if (one_in(2))
			argument.info.flags |= 2U << below(31);
		else
			argument.info.reserved[below(4)] = 1UL << below(64);
		error = -EINVAL;
	}

	const long result = send_argument(fd, BATCHDEV_IOC_BIND, &error);

	EXPECT_EQ(result, error);
	if (result)
		return;
	EXPECT_EQ(argument.info.abi_version, BATCHDEV_ABI_VERSION);
	EXPECT_EQ(argument.info.ops_per_submit, OPS_PER_SUBMIT);
	bound = true;
	bound_for_write |= for_write;
}

static void check_layout(const struct batchdev_ring_params *params)
{
	const uint64_t sq_end = params->sq.entries + params->entries * sizeof(*episode.ring.sq);
	const uint64_t cq_end = params->cq.entries + params->entries * sizeof(*episode.ring.cq);

	EXPECT(BATCHDEV_DOORBELL(params->id, 0, 0) == params->id, "%u", params->id);
	EXPECT(ring_count < MAX_RINGS && params->map_size <= MAX_RING_BYTES - ring_bytes,
	       "%u rings, %u bytes", ring_count, ring_bytes);
	EXPECT(sq_end <= params->cq.entries && cq_end <= params->data &&
		       (uint64_t)params->data + params->data_size <= params->map_size,
	       "%u entries, %u bytes", params->entries, params->data_size);
	rings[ring_count++] = *params;
	ring_bytes += params->map_size;
}

static void try_setup(int fd)
{
	struct batchdev_ring_params *params = &argument.params;
	long error = -EINVAL;

	params->entries = 1U << below(one_in(8) ? 13 : 4);
	params->data_size = one_in(2) ? below(4 * PAGE) : 0;
	switch (below(10)) {
	case 0:
		params->flags = 1U << below(32);
		break;
	case 1:
		params->reserved[below(COUNT_OF(params->reserved))] = 1U << below(32);
		break;
	case 2:
		params->entries = PICK(0, 3, MAX_RING_ENTRIES + 1, 2 * MAX_RING_ENTRIES, 1U << 31);
		break;
	case 3:
		params->data_size = PICK(MAX_RING_BYTES - ring_bytes, MAX_RING_BYTES + 1, 1U << 31,
					 -below(2 * PAGE) - 1);
		error = -ENOSPC;
		break;
	default:
		error = ring_count == MAX_RINGS ? -ENOSPC : 0;
	}

	const long result = send_argument(fd, BATCHDEV_IOC_RING_SETUP, &error);

	EXPECT_EQ(result, owner_error(fd) ?: error);
	if (!result)
		check_layout(params);
}

static void fill_with_rings(void)
{
	for (;;) {
		struct batchdev_ring_params params = { .entries = 1 };
		const long result = control(CONTROL_FD, BATCHDEV_IOC_RING_SETUP, &params);

		EXPECT_EQ(result, ring_count == MAX_RINGS ? -ENOSPC : 0);
		if (result)
			return;
		check_layout(&params);
		COUNT(rounds, 1);
	}
}

static void try_unknown_command(int fd)
{
	const unsigned long known =
		PICK(BATCHDEV_IOC_BIND, BATCHDEV_IOC_RING_SETUP, BATCHDEV_IOC_DOORBELL);
	const unsigned long command = known ^ 1UL << PICK(2 + below(14), 30 + below(2));

	EXPECT_EQ(control(fd, command, &argument), -ENOTTY);
}

/* From a real ring's id or page offset to that of another, or of none. */
static long draw_distance(void)
{
	return one_in(4) ? (long)PICK(1, -1UL, MAX_RINGS, below(1 << 16), 1UL << (16 + below(32)))
			 : 0;
}

/* These rings stay empty. */
static void try_submit(int fd)
{
	const size_t size = sizeof(struct batchdev_submission);
	const uint8_t flags = one_in(4) ? 2U << below(7) : below(2);
	const uint32_t id = (rings[below(ring_count)].id + draw_distance()) & 0xffffff;
	long error = -ENOENT;

	for (uint32_t i = 0; i < ring_count; i++) {
		if (rings[i].id == id)
			error = 0;
	}
	EXPECT_EQ(noted(BY_DOORBELL, OR_ERRNO(ioctl(fd, BATCHDEV_IOC_DOORBELL,
						    BATCHDEV_DOORBELL(id, flags, 0)))),
		  owner_error(fd)
			  ?: flags > BATCHDEV_DOORBELL_ADOPT ? -EINVAL
							     : error);
	EXPECT_EQ(noted(BY_WRITE, OR_ERRNO(write(fd, &argument, size))), owner_error(fd)
										 ?: bound_for_write
										    ? (long)size
										    : -EBADFD);
}

static void mistreat_mapping(char *memory, size_t size)
{
	char *page = memory + (size_t)below(size / PAGE) * PAGE;

	EXPECT_EQ(*(volatile char *)(page + PAGE - 1), 0);
	EXPECT_EQ(mremap(memory, size, size + PAGE, MREMAP_MAYMOVE), MAP_FAILED);
	if (one_in(2))
		madvise(page, PAGE, PICK(MADV_DONTNEED, MADV_DOFORK, MADV_REMOVE, MADV_WILLNEED));
	else if (one_in(2))
		mprotect(page, PAGE, PROT_NONE);
	else
		munmap(page, PAGE);
	EXPECT_EQ(munmap(memory, size), 0);
}

static size_t size_of_ring_at(uint64_t offset)
{
	for (uint32_t i = 0; i < ring_count; i++) {
		if (rings[i].map_offset == offset)
			return rings[i].map_size;
	}
	return 0;
}

static void try_mmap(int fd)
{
	const off_t offset =
		labs((off_t)rings[below(ring_count)].map_offset + draw_distance() * PAGE);
	const size_t right_size = size_of_ring_at(offset);
	const size_t size =
		right_size && !one_in(4) ? right_size : PICK(PAGE, right_size + PAGE, 1UL << 30);
	const int sharing = one_in(8) ? MAP_PRIVATE : MAP_SHARED;
	const int flags = sharing | MAP_NORESERVE | (one_in(4) ? MAP_POPULATE : 0);
	const int protection = PROT_READ | (one_in(2) ? PROT_WRITE : 0);
	const long result =
		noted(BY_MMAP, OR_ERRNO(mmap(NULL, size, protection, flags, fd, offset)));
	long error = right_size ? 0 : -ENOENT;

	if (!error && (size != right_size || sharing != MAP_SHARED))
		error = -EINVAL;
	EXPECT_EQ(result < 0 ? result : 0, owner_error(fd) ?: error);
	if (result >= 0)
		mistreat_mapping((char *)result, size);
}

void control_round(void)
{
	static void (*const tries[])(int fd) = { try_bind, try_setup,  try_setup,	   try_mmap,
						 try_mmap, try_submit, try_unknown_command };

	memset(&argument, 0, sizeof(argument));
	if (bound && one_in(8000))
		fill_with_rings();
	tries[below(COUNT_OF(tries))](one_in(8) ? FOREIGN_FD : CONTROL_FD);
}
