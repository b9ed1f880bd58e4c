/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_SHORT_STAT_H
#define BD_SHORT_STAT_H

#include <linux/fs.h>

long bd_short_stat(int fd, u64 name, u64 buffer, int flags);
long bd_short_fstat(const struct file *file, u64 buffer);
bool bd_short_is_fstat(const struct file *file, u64 name, int flags);

#endif
