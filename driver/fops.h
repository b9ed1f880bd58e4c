/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_FOPS_H
#define BD_FOPS_H

#include <linux/fs.h>

extern const struct file_operations bd_fops;

#endif
