// SPDX-License-Identifier: MIT
/* Each bad pointer, size, flag and reserved field gets its documented errno, and runs nothing. */

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/arch.h"
#include "support/fdinfo.h"
#include "support/process.h"
#include "support/raw.h"

#define UNMAPPED_ADDRESS 0x1000UL
#define RESIZED(command, size) (((command) & ~IOCSIZE_MASK) | (size) << _IOC_SIZESHIFT)

static struct raw_batch batch;
static struct batchdev_submission good;

/* Op 0 is harmless, and op 1 leaves a trace. */
static void start(void)
{
	raw_batch_init(&batch, raw_open(), case_backend, 2);
	RAW_ADD(&batch, SYS_getpid);
	RAW_ADD(&batch, SYS_mkdirat, AT_FDCWD, (uintptr_t) "ran", 0700);
	good = *batch.submission;
}

/* A macro, so that a failure names its line. */
#define EXPECT_REFUSED(spoil, error)                         \
	({                                                   \
		const struct batchdev_op first = *batch.ops; \
		spoil;                                       \
		CHECK_EQ(raw_submit(&batch), error);         \
		CHECK(!file_exists("ran"));                  \
		*batch.ops = first;                          \
		*batch.submission = good;                    \
	})

static void expect_good_batch_to_run(void)
{
	CHECK_EQ(raw_submit(&batch), 0);
	CHECK(file_exists("ran"));
}

CASE(malformed_submission, ON_PATHS)
{
	start();
	for (int bit = 1; bit < 32; bit++)
		EXPECT_REFUSED(batch.submission->flags = 1U << bit, -EINVAL);
	EXPECT_REFUSED(batch.submission->reserved[0] = 1, -EINVAL);
	EXPECT_REFUSED(batch.submission->reserved[1] = 1UL << 63, -EINVAL);
	EXPECT_REFUSED(batch.submission->results += 4, -EINVAL);
	EXPECT_REFUSED(batch.submission->ops += 1, -EINVAL);
	expect_good_batch_to_run();
}

CASE(cursor_past_the_end, ON_PATHS)
{
	start();
	EXPECT_REFUSED(batch.submission->count = 0; batch.submission->progress.cursor = 1, -EINVAL);
	EXPECT_REFUSED(batch.submission->progress.cursor = ~0U, -EINVAL);
	expect_good_batch_to_run();
}

CASE(malformed_op, ON_PATHS)
{
	start();
	for (int bit = 4; bit < 8; bit++)
		EXPECT_REFUSED(batch.ops->flags = 1 << bit, -EINVAL);
	EXPECT_REFUSED(batch.ops->references = 1 << 6, -EINVAL);
	EXPECT_REFUSED(batch.ops->references = 1 << 7, -EINVAL);
	EXPECT_REFUSED(batch.ops->nr = BATCHDEV_NR_AND + 1, -EINVAL);
	EXPECT_REFUSED(batch.ops->nr = 0xffff, -EINVAL);
	expect_good_batch_to_run();
}

CASE(reference_to_no_earlier_op, ON_PATHS)
{
	const uint64_t distances[] = { 0, 1, 2, 1UL << 32, 1UL << 60, -1UL };

	start();
	for (int position = 0; position < BATCHDEV_MAX_ARGS; position++) {
		for (size_t i = 0; i < COUNT_OF(distances); i++)
			EXPECT_REFUSED(batch.ops->references = 1 << position;
				       batch.ops->args[position] = distances[i], -EINVAL);
	}
	expect_good_batch_to_run();
}

static long run_inline(uint16_t nr, uint64_t address, uint64_t size)
{
	batch.submission->count = 0;
	RAW_ADD(&batch, nr, address, size, size);
	CHECK_EQ(raw_run(&batch), 0);
	CHECK_EQ(batch.results->status, BATCHDEV_STATUS_FAILED);
	return batch.results->value;
}

CASE(load_and_store_stay_in_user_memory, ON_PATHS)
{
	const uint64_t addresses[] = { KERNEL_ADDRESS, 0, 1UL << 63, -1UL };

	start();
	for (int nr = BATCHDEV_NR_LOAD; nr <= BATCHDEV_NR_STORE; nr++) {
		for (size_t i = 0; i < COUNT_OF(addresses); i++) {
			for (int size = 8; size; size /= 2)
				CHECK_EQ(run_inline(nr, addresses[i], size), -EFAULT);
		}
	}
	CHECK_EQ(run_inline(BATCHDEV_NR_STORE, (uintptr_t) "read-only", 1), -EFAULT);
}

CASE(load_and_store_of_a_bad_size, ON_PATHS)
{
	const uint64_t sizes[] = { 0, 3, 16, (1UL << 32) + 8 };
	uint64_t word[2] = { 0 };

	start();
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		CHECK_EQ(run_inline(BATCHDEV_NR_LOAD, (uintptr_t)word, sizes[i]), -EINVAL);
		CHECK_EQ(run_inline(BATCHDEV_NR_STORE, (uintptr_t)word, sizes[i]), -EINVAL);
	}
}

CASE(arrays_out_of_reach, ON_WRITE)
{
	start();
	EXPECT_REFUSED(batch.submission->ops = UNMAPPED_ADDRESS, -EFAULT);
	EXPECT_REFUSED(batch.submission->results = UNMAPPED_ADDRESS, -EFAULT);
	EXPECT_REFUSED(batch.submission->ops = KERNEL_ADDRESS, -EFAULT);
	EXPECT_REFUSED(batch.submission->results = KERNEL_ADDRESS, -EFAULT);
	EXPECT_REFUSED(batch.submission->ops = -8UL, -EFAULT);
	expect_good_batch_to_run();
}

CASE(arrays_outside_the_ring, ON_RING)
{
	start();

	const uint64_t size = batch.ring.params.map_size;

	EXPECT_REFUSED(batch.submission->results = batch.ring.params.data - 8, -EINVAL);
	EXPECT_REFUSED(batch.submission->ops = 0, -EINVAL);
	EXPECT_REFUSED(batch.submission->results = size - sizeof(*batch.results), -EINVAL);
	EXPECT_REFUSED(batch.submission->ops = size - sizeof(*batch.ops), -EINVAL);
	EXPECT_REFUSED(batch.submission->ops += 1UL << 32, -EINVAL);
	EXPECT_REFUSED(batch.submission->results = -8UL, -EINVAL);
	EXPECT_REFUSED(batch.submission->count = 1U << 28, -EINVAL);
	EXPECT_REFUSED(batch.submission->count = ~0U, -EINVAL);
	expect_good_batch_to_run();
}

CASE(write_of_a_bad_size_or_address, ON_WRITE)
{
	const size_t size = sizeof(good);

	start();
	CHECK_EQ(OR_ERRNO(write(batch.fd, batch.submission, 0)), -EINVAL);
	CHECK_EQ(OR_ERRNO(write(batch.fd, batch.submission, size - 1)), -EINVAL);
	CHECK_EQ(OR_ERRNO(syscall(SYS_write, batch.fd, batch.submission, getpagesize() + 1)),
		 -E2BIG);
	CHECK_EQ(OR_ERRNO(syscall(SYS_write, batch.fd, UNMAPPED_ADDRESS, size)), -EFAULT);
	MUST(mprotect(batch.submission, 1, PROT_READ));
	CHECK_EQ(raw_submit(&batch), -EFAULT);
	MUST(mprotect(batch.submission, 1, PROT_READ | PROT_WRITE));

	/* A newer caller's larger struct is taken only if all that is new in it is zero. */
	batch.submission[1].ops = 1;
	CHECK_EQ(OR_ERRNO(write(batch.fd, batch.submission, 2 * size)), -E2BIG);
	CHECK(!file_exists("ran"));
	batch.submission[1].ops = 0;
	CHECK_EQ(OR_ERRNO(write(batch.fd, batch.submission, 2 * size)), 2 * size);
	CHECK(file_exists("ran"));
}

#define REQUEST(fd, command, argument) OR_ERRNO(ioctl(fd, command, argument))
#define BIND(fd, ...) REQUEST(fd, BATCHDEV_IOC_BIND, &((struct batchdev_info){ __VA_ARGS__ }))
#define SET_UP(fd, ...) \
	REQUEST(fd, BATCHDEV_IOC_RING_SETUP, &((struct batchdev_ring_params){ __VA_ARGS__ }))

static void expect_bad_arguments_refused(int fd, unsigned int command, const void *read_only)
{
	static char large[8192];
	const unsigned int size = _IOC_SIZE(command);

	CHECK_EQ(REQUEST(fd, command, UNMAPPED_ADDRESS), -EFAULT);
	CHECK_EQ(REQUEST(fd, command, KERNEL_ADDRESS), -EFAULT);
	CHECK_EQ(REQUEST(fd, command, read_only), -EFAULT);
	memcpy(large, read_only, size);
	CHECK_EQ(REQUEST(fd, RESIZED(command, size - 1), large), -EINVAL);
	/* A request's size field can't exceed a page of 16 KiB. */
	if (sizeof(large) > (size_t)getpagesize())
		CHECK_EQ(REQUEST(fd, RESIZED(command, sizeof(large)), large), -E2BIG);
	large[size] = 1;
	CHECK_EQ(REQUEST(fd, RESIZED(command, size + 1), large), -E2BIG);
}

CASE(malformed_bind, ONCE_IN_GUEST)
{
	static const struct batchdev_info read_only = { .abi_version = 1 };
	const int fd = raw_open_unbound();

	CHECK_EQ(BIND(fd, .flags = BATCHDEV_BIND_WRITE << 1), -EINVAL);
	CHECK_EQ(BIND(fd, .reserved[0] = 1), -EINVAL);
	CHECK_EQ(BIND(fd, .reserved[3] = 1UL << 63), -EINVAL);
	expect_bad_arguments_refused(fd, BATCHDEV_IOC_BIND, &read_only);
	CHECK_EQ(REQUEST(fd, BATCHDEV_IOC_DOORBELL + 1, 0), -ENOTTY);
	CHECK_EQ(REQUEST(fd, BATCHDEV_IOC_DOORBELL, 0), -EBADFD);
	CHECK_EQ(BIND(fd, 0), 0);
	CHECK_EQ(BIND(fd, 0), 0);
}

CASE(malformed_ring_setup, ONCE_IN_GUEST)
{
	static const struct batchdev_ring_params read_only = { .entries = 1 };
	const int fd = raw_open();

	CHECK_EQ(SET_UP(fd, .entries = 1, .flags = 1), -EINVAL);
	CHECK_EQ(SET_UP(fd, .entries = 1, .reserved[0] = 1), -EINVAL);
	CHECK_EQ(SET_UP(fd, .entries = 1, .reserved[6] = 1U << 31), -EINVAL);
	CHECK_EQ(SET_UP(fd, .entries = 0), -EINVAL);
	CHECK_EQ(SET_UP(fd, .entries = 3), -EINVAL);
	CHECK_EQ(SET_UP(fd, .entries = 8192), -EINVAL);
	CHECK_EQ(SET_UP(fd, .entries = 1U << 31), -EINVAL);
	/* With the queues added, this size wraps round to a small one. */
	CHECK_EQ(SET_UP(fd, .entries = 1, .data_size = ~0U), -ENOSPC);
	expect_bad_arguments_refused(fd, BATCHDEV_IOC_RING_SETUP, &read_only);
	CHECK_EQ(fdinfo_read(fd).rings, 0);
	CHECK_EQ(SET_UP(fd, .entries = 4096), 0);
}

CASE(malformed_doorbell, ON_RING)
{
	const int strays[] = { 1, 1023, 1024, 0x8000, 0x800000, -1 };

	start();
	*batch.ring.sq_tail = 1;
	for (int bit = 1; bit < 8; bit++)
		CHECK_EQ(raw_doorbell(&batch.ring, 1 << bit, 0), -EINVAL);
	for (size_t i = 0; i < COUNT_OF(strays); i++)
		CHECK_EQ(REQUEST(batch.fd, BATCHDEV_IOC_DOORBELL,
				 BATCHDEV_DOORBELL(batch.ring.params.id + strays[i], 0, 0)),
			 -ENOENT);
	CHECK(!file_exists("ran"));
	expect_good_batch_to_run();
}

static long map_ring(size_t size, int flags, off_t displacement)
{
	return OR_ERRNO(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, batch.fd,
			     (off_t)batch.ring.params.map_offset + displacement));
}

CASE(malformed_mapping, ON_RING)
{
	start();

	const size_t size = batch.ring.params.map_size;

	CHECK_EQ(map_ring(size, MAP_PRIVATE, 0), -EINVAL);
	CHECK_EQ(map_ring(size, MAP_SHARED, getpagesize()), -ENOENT);
	CHECK_EQ(map_ring(size, MAP_SHARED, 1L << 44), -ENOENT);
	CHECK_EQ(map_ring(2 * size, MAP_SHARED, 0), -EINVAL);
	CHECK_EQ(OR_ERRNO(mremap(batch.ring.memory, size, 2 * size, MREMAP_MAYMOVE)), -EFAULT);
	expect_good_batch_to_run();
}
