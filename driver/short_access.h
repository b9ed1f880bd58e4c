/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_SHORT_ACCESS_H
#define BD_SHORT_ACCESS_H

#include <linux/types.h>

long bd_short_access(int fd, u64 name, int mode, int flags);

#endif
