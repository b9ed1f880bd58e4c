/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_DEVICE_H
#define BD_DEVICE_H

#include <linux/batchdev.h>
#include <linux/fs.h>
#include <linux/xarray.h>

/* One open file. */
struct bd_device {
	/* NULL until bound, then fixed. Held by mmgrab(), so its address is never reused. */
	struct mm_struct *owner;
	/* By id. A ring stays until release, so a look-up needs no reference. */
	struct xarray rings;
	atomic_t ring_count;
	atomic_long_t ring_bytes;

	atomic64_t entries;
	atomic64_t calls;
	atomic64_t handbacks;
	atomic64_t declines;
	unsigned int last_decline; /* BATCHDEV_GATE_* */
};

extern const struct file_operations bd_device_fops;

int bd_device_check_owner(const struct bd_device *device);
int bd_device_copy_in(void *to, size_t size, const void __user *from, size_t user_size);

#endif
