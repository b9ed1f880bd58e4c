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

static int bd_ring_add(struct bd_device *device, struct batchdev_ring_params *params,
		       void __user *argument)
{
	struct bd_ring *ring;

	if (device->ring_count == BD_MAX_RINGS ||
	    params->map_size > BD_MAX_RING_BYTES - device->ring_bytes)
		return -ENOSPC;
	ring = bd_ring_alloc(params);
	if (!ring)
		return -ENOMEM;

	/* Answer first: once the ring can be found, it can't be taken back. */
	params->id = device->ring_tag + device->ring_count;
	params->map_offset = (u64)params->id << PAGE_SHIFT;
	if (copy_to_user(argument, params, sizeof(*params))) {
		bd_ring_free(ring);
		return -EFAULT;
	}
	/* Pairs with the acquire in bd_ring_find(). */
	smp_store_release(&device->rings[device->ring_count], ring);
	WRITE_ONCE(device->ring_count, device->ring_count + 1);
	WRITE_ONCE(device->ring_bytes, device->ring_bytes + ring->size);
	return 0;
}

int bd_ring_setup(struct bd_device *device, void __user *argument, size_t size)
{
	struct batchdev_ring_params params;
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
	error = mutex_lock_killable(&device->setup_lock);
	if (error)
		return error;
	error = bd_ring_add(device, &params, argument);
	mutex_unlock(&device->setup_lock);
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
	ring = bd_ring_find(device, vma->vm_pgoff);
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
	while (device->ring_count)
		bd_ring_free(device->rings[--device->ring_count]);
}
