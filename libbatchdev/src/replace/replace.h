/* SPDX-License-Identifier: MIT */
/* Replacing a file safely: the new one is made beside it, and renamed into place when whole. */
#ifndef BD_REPLACE_REPLACE_H
#define BD_REPLACE_REPLACE_H

#include "rights.h"

/* Makes something under this name, or gives -EEXIST if it is taken. A failure leaves nothing. */
typedef int bd_maker(struct bd_copier *copier, struct bd_place place, void *context);

/* After a failure or an interruption, the old file is as it was and the new one is gone. */
int bd_replace(struct bd_copier *copier, struct bd_place place, bd_maker *make, void *context);

/*
 * Whether bd_replace() could have made this name: ".tmp", 8 hex digits, and 8 more that are a
 * checksum of those. Only a process that is killed leaves one behind.
 */
bool bd_is_temporary_name(const char *name);

/* Make file->place, open for writing, and give it rights that are loaded. Fails as a maker does. */
int bd_create(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file);

/* Note in copier->new_files what this open file, which was just made with this mode, has. */
int bd_learn_from_new(struct bd_copier *copier, struct bd_file *file, mode_t mode);

int bd_write_all(struct bd_copier *copier, int fd, const char *data, size_t size);

/* These two calls are direct, as they must be made even if the job was abandoned. */
static inline int bd_close_written(int fd)
{
	return (int)bd_syscall3(SYS_close, fd, 0, 0);
}

static inline void bd_discard(struct bd_place place)
{
	bd_syscall3(SYS_unlinkat, place.dir_fd, (long)place.path, 0);
}

#endif
