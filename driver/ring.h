/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_RING_H
#define BD_RING_H

#include <linux/cache.h>
#include <linux/nospec.h>
#include <linux/sizes.h>

#include "device.h"

#define BD_MAX_RING_ENTRIES 4096
#define BD_MAX_RING_BYTES SZ_64M

/* The start of the mapping. Each side's words have a cache line of their own. */
struct bd_ring_header {
	/* Written by user space. */
	u32 sq_tail ____cacheline_aligned;
	u32 cq_head;
	u32 notify;
	/* Written by the driver. */
	u32 sq_head ____cacheline_aligned;
	u32 cq_tail;
	u32 mask;
};

struct bd_ring {
	/* All of these are in the mapping, where user space can write at any time. */
	struct bd_ring_header *header;
	struct batchdev_submission *sq;
	struct batchdev_completion *cq;

	u32 mask;
	u32 data_offset;
	u32 size;

	/* Bit 0 is held, instead of a lock, by the thread that runs the ring. */
	unsigned long busy;
	/* That bit guards the driver's own copies of its indices, and the counters. */
	u32 sq_head;
	u32 cq_tail;
	u64 entries;
	u64 calls;
};

static inline struct bd_ring *bd_ring_find(const struct bd_device *device, unsigned long id)
{
	const unsigned long slot = id - device->ring_tag;

	if (slot >= BD_MAX_RINGS)
		return NULL;
	/* Pairs with the release in bd_ring_add(). */
	return smp_load_acquire(&device->rings[array_index_nospec(slot, BD_MAX_RINGS)]);
}

int bd_ring_setup(struct bd_device *device, void __user *argument, size_t size);
int bd_ring_mmap(struct file *file, struct vm_area_struct *vma);
void bd_ring_free_all(struct bd_device *device);

#endif
