/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The state of an open descriptor, and who may use it. */
#ifndef BD_DEVICE_H
#define BD_DEVICE_H

#include <linux/batchdev.h>
#include <linux/compat.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/uaccess.h>

#define BD_MAX_RINGS 1024
#define BD_RING_ID_MASK GENMASK(23, 0)

enum bd_short_kind {
	BD_SHORT_STAT,
	BD_SHORT_READ,
	BD_SHORT_ACCESS,
	BD_SHORT_READLINK,
	BD_SHORT_KINDS,
};

struct bd_short_counts {
	u64 taken[BD_SHORT_KINDS];
	u64 declined[BD_SHORT_KINDS];
	/* Those of the taken that gave ENOENT. */
	u64 missing;
};

/* One open file. */
struct bd_device {
	/* NULL until bound, then fixed. Held by mmgrab(), so its address is never reused. */
	struct mm_struct *owner;
	/* The one descriptor number through which write() may submit, or -1. */
	int write_fd;
	/* The descriptor table that holds it. Only ever compared. */
	fl_owner_t write_table;
	/* The upper bits of its rings' ids. */
	u32 ring_tag;
	/* These change at every op, so threads must not share them. */
	struct bd_short_counts __percpu *short_counts;

	/* These two are for write(). Each ring has its own. */
	atomic64_t entries ____cacheline_aligned;
	atomic64_t calls;
	atomic64_t handbacks;
	atomic64_t declines;
	unsigned int last_decline; /* BATCHDEV_GATE_* */

	/* Held to add a ring. One stays until release, so a look-up needs no lock or reference. */
	struct mutex setup_lock;
	u32 ring_count;
	u32 ring_bytes;
	struct bd_ring *rings[BD_MAX_RINGS];
};

/* A struct may grow: a newer caller's is taken if all that is new in it is zero. */
static inline int bd_device_copy_in(void *to, size_t size, const void __user *from,
				    size_t user_size)
{
	if (user_size < size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(to, size, from, user_size);
}

#ifdef PF_USER_WORKER
#define BD_KERNEL_WORKER (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define BD_KERNEL_WORKER (PF_KTHREAD | PF_IO_WORKER)
#endif

/* A 64-bit thread that acts for itself, not on a borrowed mm or borrowed credentials. */
static inline bool bd_caller_is_plain(void)
{
	return !(current->flags & BD_KERNEL_WORKER) && !in_compat_syscall() &&
	       current_cred() == current_real_cred();
}

/*
 * A privileged program can be led to write chosen bytes to a descriptor or a
 * path. So nothing runs except for the address space that asked, by ioctl.
 */
static inline int bd_device_check_owner(const struct bd_device *device)
{
	const struct mm_struct *owner = READ_ONCE(device->owner);

	if (unlikely(!owner))
		return -EBADFD;
	if (unlikely(owner != current->mm || !bd_caller_is_plain()))
		return -EPERM;
	return 0;
}

#endif
