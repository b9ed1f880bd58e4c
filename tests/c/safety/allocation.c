// SPDX-License-Identifier: MIT
/* Fail each allocation and user copy in turn. The guest's leak scan checks the unwinding. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "support/fdinfo.h"
#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

static void allow_any_allocation_to_fail(void)
{
	mount_privately("debugfs");
	write_text("debugfs/failslab/ignore-gfp-wait", "N");
	write_text("debugfs/failslab/verbose", "0");
	write_text("debugfs/fail_page_alloc/ignore-gfp-wait", "N");
	write_text("debugfs/fail_page_alloc/ignore-gfp-highmem", "N");
	write_text("debugfs/fail_page_alloc/min-order", "0");
	write_text("debugfs/fail_page_alloc/verbose", "0");
	write_text("debugfs/fail_usercopy/verbose", "0");
}

static int control, nth;
static bool was_injected;

static void arm(void)
{
	control = MUST(open("/proc/thread-self/fail-nth", O_RDWR));
	CHECK(dprintf(control, "%d", nth) > 0);
}

static long disarm(long result)
{
	char left[16] = "";

	/* Asking takes a user copy too, which can be the one that fails. */
	was_injected = pread(control, left, sizeof(left) - 1, 0) < 0 || !atoi(left);
	while (pwrite(control, "0", 1, 0) < 0)
		continue;
	close(control);
	return result;
}

#define INJECTED(call) (arm(), disarm(call))

/* Try with the first fault, then the second, until none is left. Returns how many gave ENOMEM. */
static int fail_each_in_turn(long (*attempt)(void))
{
	int short_of_memory = 0;

	allow_any_allocation_to_fail();
	for (nth = 1;; nth++) {
		const long result = attempt();

		if (!was_injected) {
			CHECK_GE(result, 0);
			return short_of_memory;
		}
		if (result < 0 && result != -ENOMEM)
			CHECK_EQ(result, -EFAULT);
		short_of_memory += result == -ENOMEM;
	}
}

static long attempt_open(void)
{
	const int fd = INJECTED(OR_ERRNO(open(RAW_DEVICE, O_RDWR)));

	if (fd >= 0) {
		MUST(ioctl(fd, BATCHDEV_IOC_BIND, &(struct batchdev_info){ 0 }));
		close(fd);
	}
	return fd;
}

CASE(open_fails_cleanly, ONCE_ON_DEBUG_KERNEL)
{
	CHECK_GE(fail_each_in_turn(attempt_open), 1);
}

static void run_getpid(struct raw_batch *batch)
{
	RAW_ADD(batch, SYS_getpid);
	CHECK_EQ(raw_run(batch), 0);
	CHECK_EQ(batch->results->value, getpid());
}

static void check_and_close(int fd)
{
	struct raw_batch batch;

	raw_batch_init(&batch, fd, BATCHDEV_BACKEND_RING, 1);
	run_getpid(&batch);
	MUST(munmap(batch.ring.memory, batch.ring.params.map_size));
	close(fd);
}

static long attempt_setup(void)
{
	struct batchdev_ring_params params = { .entries = 1, .data_size = 4 * getpagesize() };
	const int fd = raw_open();
	const long error = INJECTED(OR_ERRNO(ioctl(fd, BATCHDEV_IOC_RING_SETUP, &params)));
	const struct fdinfo info = fdinfo_read(fd);

	CHECK_EQ(info.rings, !error);
	CHECK_EQ(info.ring_bytes, error ? 0 : params.map_size);
	check_and_close(fd);
	return error;
}

CASE(ring_setup_fails_cleanly, ONCE_ON_DEBUG_KERNEL)
{
	CHECK_GE(fail_each_in_turn(attempt_setup), 2);
}

static long attempt_mapping(void)
{
	/* Large enough to need a new page table part-way. */
	struct batchdev_ring_params params = { .entries = 1, .data_size = 2 << 20 };
	const int fd = raw_open();

	MUST(ioctl(fd, BATCHDEV_IOC_RING_SETUP, &params));

	/* A new place each time, so that no page table is left from the last. */
	char *place = (char *)(1UL << 40) + ((size_t)nth << 30);
	const long result = INJECTED(OR_ERRNO(
		mmap(place, params.map_size, PROT_READ, MAP_SHARED, fd, (off_t)params.map_offset)));

	if (result >= 0) {
		for (uint32_t i = 0; i < params.map_size; i += getpagesize())
			CHECK_EQ(((const char *)result)[i], 0);
		MUST(munmap((void *)result, params.map_size));
	}
	check_and_close(fd);
	return result;
}

CASE(ring_mapping_fails_cleanly, ONCE_ON_DEBUG_KERNEL)
{
	CHECK_GE(fail_each_in_turn(attempt_mapping), 2);
}

static long attempt_closing_write(void)
{
	struct raw_batch batch;

	raw_batch_init(&batch, raw_open(), BATCHDEV_BACKEND_WRITE, 1);
	RAW_ADD(&batch, SYS_close, batch.fd);
	batch.results->status = BATCHDEV_STATUS_NOT_RUN;

	const long error = INJECTED(raw_submit(&batch));

	CHECK_EQ(close(batch.fd) == 0, batch.submission->progress.state == BATCHDEV_STATE_NEW);
	return error;
}

/* Letting go of the file takes memory, and has no way to fail. */
CASE(write_that_closes_its_descriptor_needs_no_luck, ONCE_ON_DEBUG_KERNEL)
{
	CHECK_EQ(fail_each_in_turn(attempt_closing_write), 0);
}

struct outcome {
	long error, count;
	bool was_injected;
};

static void run_first_batch(struct outcome *outcome)
{
	const struct batchdev_options options = { .backend = BATCHDEV_BACKEND_AUTO };
	struct batchdev_batch *batch = batchdev_new();

	for (int i = 0; i < 100; i++)
		add_increment(batch, &outcome->count);
	outcome->count = 0;
	outcome->error = INJECTED(batchdev_run(batch, &options));
	outcome->was_injected = was_injected;
	if (!was_injected)
		CHECK_EQ(fdinfo_of_library().entries, 1);
}

static long attempt_first_run(void)
{
	struct outcome *outcome = shared_memory(sizeof(*outcome));

	expect_success(SPAWN(run_first_batch(outcome)));
	was_injected = outcome->was_injected;
	CHECK_EQ(outcome->error, 0);
	CHECK_EQ(outcome->count, 100);
	return 0;
}

CASE(library_runs_the_batch_whatever_fails, ONCE_ON_DEBUG_KERNEL)
{
	fail_each_in_turn(attempt_first_run);
	CHECK_GE(nth, 5);
}
