/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_WRITE_H
#define BD_WRITE_H

#include "device.h"

void bd_write_bind(struct bd_device *device);
int bd_write_flush(struct file *file, fl_owner_t table);
ssize_t bd_write(struct file *file, const char __user *buffer, size_t size, loff_t *position);

#endif
