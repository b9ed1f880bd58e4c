/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_SHORT_READLINK_H
#define BD_SHORT_READLINK_H

#include <linux/types.h>

long bd_short_readlink(int fd, u64 name, u64 buffer, int size);

#endif
