/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_SHORT_STAT_H
#define BD_SHORT_STAT_H

#include <linux/types.h>

long bd_short_stat(int fd, u64 name, u64 buffer, int flags);

#endif
