/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_DOORBELL_H
#define BD_DOORBELL_H

#include <linux/fs.h>

long bd_doorbell(struct file *file, u64 argument);

#endif
