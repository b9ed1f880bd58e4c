// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A ring's memory: making it, mapping it and freeing it. */

#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "ring.h"

#ifndef HAVE_VM_FLAGS_SET
static void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

static void bd_ring_lay_out(struct batchdev_ring_params *params)
{
	params->sq.head = offsetof(struct bd_ring_header, sq_head);
	params->sq.tail = offsetof(struct bd_ring_header, sq_tail);
	params->sq.mask = offsetof(struct bd_ring_header, mask);
	params->sq.entries = sizeof(struct bd_ring_header);
	params->cq.head = offsetof(struct bd_ring_header, cq_head);
	params->cq.tail = offsetof(struct bd_ring_header, cq_tail);
	params->cq.mask = params->sq.mask;
	params->cq.entries = params->sq.entries +
			     params->entries * sizeof(struct batchdev_submission);
	params->notify = offsetof(struct bd_ring_header, notify);
	params->data = ALIGN(params->cq.entries +
			     params->entries * sizeof(struct batchdev_completion),
			     sizeof(struct batchdev_op));
	params->map_size = PAGE_ALIGN(params->data + params->data_size);
}

static struct bd_ring *bd_ring_alloc(const struct batchdev_ring_params *params)
{
	struct bd_ring *ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	void *memory;

	if (!ring)
		return NULL;
	memory = __vmalloc(params->map_size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!memory) {
		kfree(ring);
		return NULL;
	}
	ring->header = memory;
	ring->sq = memory + params->sq.entries;
	ring->cq = memory + params->cq.entries;
	ring->mask = params->entries - 1;
	ring->data_offset = params->data;
	ring->size = params->map_size;
	ring->header->mask = ring->mask;
	return ring;
}

static void bd_ring_free(struct bd_ring *ring)
{
	vfree(ring->header);
	kfree(ring);
}

static bool bd_ring_charge(struct bd_device *device, long size)
{
	long bytes = atomic_long_read(&device->ring_bytes);

	do {
		if (bytes + size > BD_MAX_RING_BYTES)
			return false;
	} while (!atomic_long_try_cmpxchg(&device->ring_bytes, &bytes, bytes + size));
	return true;
}

int bd_ring_setup(struct bd_device *device, void __user *argument, size_t size)
{
	struct batchdev_ring_params params;
	struct bd_ring *ring;
	int error;

	error = bd_device_check_owner(device);
	if (!error)
		error = bd_device_copy_in(&params, sizeof(params), argument, size);
	if (error)
		return error;
	if (params.flags || memchr_inv(params.reserved, 0, sizeof(params.reserved)) ||
	    !is_power_of_2(params.entries) || params.entries > BD_MAX_RING_ENTRIES)
		return -EINVAL;
	if (params.data_size > BD_MAX_RING_BYTES)
		return -ENOSPC;

	bd_ring_lay_out(&params);
	if (!bd_ring_charge(device, params.map_size))
		return -ENOSPC;

	/* Only reserve the id: once the ring can be found, it can't be taken back. */
	error = xa_alloc(&device->rings, &params.id, NULL, XA_LIMIT(0, BD_MAX_RINGS - 1),
			 GFP_KERNEL_ACCOUNT);
	if (error) {
		error = error == -EBUSY ? -ENOSPC : error;
		goto uncharge;
	}
	ring = bd_ring_alloc(&params);
	if (!ring) {
		error = -ENOMEM;
		goto release_id;
	}
	params.map_offset = (u64)params.id << PAGE_SHIFT;
	if (copy_to_user(argument, &params, sizeof(params))) {
		error = -EFAULT;
		goto free_ring;
	}
	error = xa_err(xa_store(&device->rings, params.id, ring, GFP_KERNEL_ACCOUNT));
	if (error)
		goto free_ring;
	atomic_inc(&device->ring_count);
	return 0;

free_ring:
	bd_ring_free(ring);
release_id:
	xa_erase(&device->rings, params.id);
uncharge:
	atomic_long_sub(params.map_size, &device->ring_bytes);
	return error;
}

int bd_ring_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct bd_device *device = file->private_data;
	int error = bd_device_check_owner(device);
	struct bd_ring *ring;
	unsigned long offset;

	if (error)
		return error;
	ring = xa_load(&device->rings, vma->vm_pgoff);
	if (!ring)
		return -ENOENT;
	if (!(vma->vm_flags & VM_SHARED) || vma->vm_end - vma->vm_start != ring->size)
		return -EINVAL;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	/* remap_vmalloc_range() takes only vmalloc_user() memory, which no cgroup pays for. */
	for (offset = 0; offset < ring->size && !error; offset += PAGE_SIZE)
		error = vm_insert_page(vma, vma->vm_start + offset,
				       vmalloc_to_page((void *)ring->header + offset));
	return error;
}

/* At release. A mapping holds the file, so none is left. */
void bd_ring_free_all(struct bd_device *device)
{
	struct bd_ring *ring;
	unsigned long id;

	xa_for_each(&device->rings, id, ring)
		bd_ring_free(ring);
	xa_destroy(&device->rings);
}
