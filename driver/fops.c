// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The file operations: which requests the descriptor takes, and where each goes. */

#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "device.h"
#include "doorbell.h"
#include "filter.h"
#include "fops.h"
#include "gate.h"
#include "ring.h"
#include "shared/machine.h"
#include "short.h"
#include "write.h"

/* A caller that is told to go ahead with write() must not be caught out by its own filter. */
static unsigned int bd_fops_gate(bool by_write)
{
	return bd_gate(bd_filter_is_readable() && (!by_write || bd_filter_allows(__NR_write)));
}

/* Out of line, or each doorbell would pay for its stack frame. */
static noinline int bd_fops_bind(struct file *file, void __user *argument, size_t size)
{
	struct bd_device *device = file->private_data;
	struct batchdev_info info;
	int error;

	if (!bd_caller_is_plain())
		return -EPERM;
	if ((file->f_flags & O_ACCMODE) != O_RDWR)
		return -EBADF;
	error = bd_device_copy_in(&info, sizeof(info), argument, size);
	if (error)
		return error;
	if ((info.flags & ~BATCHDEV_BIND_WRITE) ||
	    memchr_inv(info.reserved, 0, sizeof(info.reserved)))
		return -EINVAL;
	if (bd_device_check_owner(device) == -EPERM)
		return -EPERM;
	/* In a batch, the registers name the batch's descriptor and not this one. */
	if ((info.flags & BATCHDEV_BIND_WRITE) && bd_arch_in_batch())
		return -EDEADLK;

	info.abi_version = BATCHDEV_ABI_VERSION;
	info.features = BATCHDEV_FEATURE_WRITE | BATCHDEV_FEATURE_RING | BATCHDEV_FEATURE_POLL;
	if (READ_ONCE(bd_short_paths))
		info.features |= BATCHDEV_FEATURE_SHORT_PATHS;
	if (bd_filter_is_enabled())
		info.features |= BATCHDEV_FEATURE_SECCOMP;
	info.gate = bd_fops_gate(info.flags & BATCHDEV_BIND_WRITE);
	info.ops_per_submit = BD_OPS_PER_SUBMIT;
	info.max_rings = BD_MAX_RINGS;
	info.max_ring_entries = BD_MAX_RING_ENTRIES;
	info.max_ring_bytes = BD_MAX_RING_BYTES;
	if (copy_to_user(argument, &info, sizeof(info)))
		return -EFAULT;

	if (!cmpxchg(&device->owner, NULL, current->mm))
		mmgrab(current->mm);
	error = bd_device_check_owner(device);
	if (!error && (info.flags & BATCHDEV_BIND_WRITE))
		bd_write_bind(device);
	return error;
}

static long bd_fops_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (likely(command == BATCHDEV_IOC_DOORBELL))
		return bd_doorbell(file, argument);

	switch (command & ~IOCSIZE_MASK) {
	case BATCHDEV_IOC_BIND & ~IOCSIZE_MASK:
		return bd_fops_bind(file, (void __user *)argument, _IOC_SIZE(command));
	case BATCHDEV_IOC_RING_SETUP & ~IOCSIZE_MASK:
		return bd_ring_setup(file->private_data, (void __user *)argument,
				     _IOC_SIZE(command));
	default:
		return -ENOTTY;
	}
}

/* Without this, writev and io_uring would fall back on ->write. */
static ssize_t bd_fops_refuse_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	return -EINVAL;
}

static int bd_fops_open(struct inode *inode, struct file *file)
{
	static atomic_t opens;
	struct bd_device *device = kvzalloc(sizeof(*device), GFP_KERNEL_ACCOUNT);

	if (!device)
		return -ENOMEM;
	device->short_counts = alloc_percpu_gfp(struct bd_short_counts, GFP_KERNEL_ACCOUNT);
	if (!device->short_counts) {
		kvfree(device);
		return -ENOMEM;
	}
	device->write_fd = -1;
	/* So a doorbell restarted on a replaced descriptor is unlikely to find a ring. */
	device->ring_tag = ((u32)atomic_inc_return(&opens) * BD_MAX_RINGS) & BD_RING_ID_MASK;
	mutex_init(&device->setup_lock);
	file->private_data = device;
	/* No position: no pwrite, and no lock that would make threads take turns. */
	return stream_open(inode, file);
}

static int bd_fops_release(struct inode *inode, struct file *file)
{
	struct bd_device *device = file->private_data;

	bd_ring_free_all(device);
	if (device->owner)
		mmdrop(device->owner);
	free_percpu(device->short_counts);
	kvfree(device);
	return 0;
}

static void bd_fops_show_fdinfo(struct seq_file *out, struct file *file)
{
	const struct bd_device *device = file->private_data;
	u64 entries = atomic64_read(&device->entries);
	u64 calls = atomic64_read(&device->calls);
	const struct bd_ring *ring;
	u32 id;

	for (id = device->ring_tag; (ring = bd_ring_find(device, id)); id++) {
		entries += READ_ONCE(ring->entries);
		calls += READ_ONCE(ring->calls);
	}
	seq_printf(out, "entries:\t%llu\n", entries);
	seq_printf(out, "calls:\t%llu\n", calls);
	seq_printf(out, "handbacks:\t%lld\n", atomic64_read(&device->handbacks));
	seq_printf(out, "declines:\t%lld\n", atomic64_read(&device->declines));
	seq_printf(out, "last_decline:\t%s\n", bd_gate_name(READ_ONCE(device->last_decline)));
	seq_printf(out, "rings:\t%u\n", READ_ONCE(device->ring_count));
	seq_printf(out, "ring_bytes:\t%u\n", READ_ONCE(device->ring_bytes));
	bd_short_show_counts(out, device);
}

const struct file_operations bd_fops = {
	.owner = THIS_MODULE,
	.open = bd_fops_open,
	.flush = bd_write_flush,
	.release = bd_fops_release,
	.unlocked_ioctl = bd_fops_ioctl,
	.mmap = bd_ring_mmap,
	.write = bd_write,
	.write_iter = bd_fops_refuse_write_iter,
	.show_fdinfo = bd_fops_show_fdinfo,
};
