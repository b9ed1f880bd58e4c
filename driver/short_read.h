/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_SHORT_READ_H
#define BD_SHORT_READ_H

#include <linux/fcntl.h>
#include <linux/types.h>

/* O_RDONLY is 0. None of these changes how a regular file is found, or who may open it. */
#define BD_SHORT_OPEN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK | O_LARGEFILE)

/* An open file whose number is reserved, but which is not in the descriptor table. */
struct bd_held_file {
	struct file *file; /* or NULL */
	unsigned int fd;
};

long bd_short_open(struct bd_held_file *held, int directory, u64 name, int flags);
long bd_short_read(struct bd_held_file *held, u64 buffer, size_t size);
long bd_short_pread(struct bd_held_file *held, u64 buffer, size_t size, loff_t position);
long bd_short_close(struct bd_held_file *held);

#endif
