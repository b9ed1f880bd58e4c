// SPDX-License-Identifier: MIT
/*
 * Use /dev/batch with no library: copy a short file to standard output, once by write() and once
 * by ring. It gives up on the stops that need a call made directly. See batch(4).
 */

#include <err.h>
#include <fcntl.h>
#include <linux/batchdev.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT 4

static int must_resume(const struct batchdev_progress *progress)
{
	if (progress->state == BATCHDEV_STATE_PAUSED || progress->state == BATCHDEV_STATE_SIGNALLED)
		return 1;
	if (progress->state != BATCHDEV_STATE_DONE)
		errx(1, "stopped at op %u in state %u", progress->cursor, progress->state);
	return 0;
}

static void by_write(int device, const struct batchdev_op *ops)
{
	struct batchdev_result results[COUNT];
	struct batchdev_submission submission = { .ops = (uintptr_t)ops,
						  .results = (uintptr_t)results,
						  .count = COUNT };

	do {
		if (write(device, &submission, sizeof(submission)) < 0)
			err(1, "write");
	} while (must_resume(&submission.progress));
	dprintf(1, "write: %u calls, %lld bytes\n", submission.progress.calls, results[2].value);
}

static void by_ring(int device, const struct batchdev_op *ops)
{
	const size_t ops_size = COUNT * sizeof(*ops);
	struct batchdev_ring_params params = {
		.entries = 1, .data_size = ops_size + COUNT * sizeof(struct batchdev_result)
	};

	if (ioctl(device, BATCHDEV_IOC_RING_SETUP, &params))
		err(1, "ring set-up");
	char *ring = mmap(NULL, params.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, device,
			  params.map_offset);
	if (ring == MAP_FAILED)
		err(1, "mmap");

	struct batchdev_submission *entry = (void *)(ring + params.sq.entries);
	const struct batchdev_completion *completion = (void *)(ring + params.cq.entries);
	const struct batchdev_result *results = (void *)(ring + params.data + ops_size);

	memcpy(ring + params.data, ops, ops_size);
	*entry = (struct batchdev_submission){ .ops = params.data,
					       .results = params.data + ops_size,
					       .count = COUNT };
	__atomic_store_n((uint32_t *)(ring + params.sq.tail), 1, __ATOMIC_RELEASE);
	do {
		if (ioctl(device, BATCHDEV_IOC_DOORBELL, BATCHDEV_DOORBELL(params.id, 0, 0)) < 0)
			err(1, "doorbell");
	} while (must_resume(&entry->progress));
	dprintf(1, "ring: %u ops, %lld bytes\n", completion->cursor, results[2].value);
	__atomic_store_n((uint32_t *)(ring + params.cq.head), 1, __ATOMIC_RELEASE);
}

int main(void)
{
	char buffer[64];
	/* Bit i of references makes args[i] a count back to an earlier op. */
	const struct batchdev_op ops[COUNT] = {
		{ .nr = SYS_openat, .args = { AT_FDCWD, (uintptr_t) "/proc/sys/kernel/ostype" } },
		{ .nr = SYS_read,
		  .references = 1,
		  .args = { 1, (uintptr_t)buffer, sizeof(buffer) } },
		{ .nr = SYS_write,
		  .references = 4,
		  .args = { STDOUT_FILENO, (uintptr_t)buffer, 1 } },
		{ .nr = SYS_close, .references = 1, .args = { 3 } },
	};
	struct batchdev_info info = { .flags = BATCHDEV_BIND_WRITE };
	const int device = open("/dev/batch", O_RDWR | O_CLOEXEC);

	if (device < 0)
		err(1, "/dev/batch");
	if (ioctl(device, BATCHDEV_IOC_BIND, &info))
		err(1, "bind");
	if (info.abi_version != BATCHDEV_ABI_VERSION)
		errx(1, "the driver has ABI version %u", info.abi_version);
	if (info.gate != BATCHDEV_GATE_OPEN)
		errx(1, "the driver declines for this process");
	by_write(device, ops);
	by_ring(device, ops);
	return 0;
}
