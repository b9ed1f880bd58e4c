/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_WRITE_H
#define BD_WRITE_H

#include <linux/fs.h>

ssize_t bd_write(struct file *file, const char __user *buffer, size_t size, loff_t *position);

#endif
