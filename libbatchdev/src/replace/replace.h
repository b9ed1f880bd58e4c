/* SPDX-License-Identifier: MIT */
/* Replacing a file safely: the new one is made beside it, and renamed into place when whole. */
#ifndef BD_REPLACE_REPLACE_H
#define BD_REPLACE_REPLACE_H

#include "rights.h"

/* Makes something under this name, or gives -EEXIST if it is taken. A failure leaves nothing. */
typedef int bd_maker(struct bd_copier *copier, struct bd_place place, void *context);

/* After a failure or an interruption, the old file is as it was and the new one is gone. */
int bd_replace(struct bd_copier *copier, struct bd_place place, bd_maker *make, void *context);

/* The first half of that: path gets the temporary name, which starts where place's does. */
int bd_make_beside(struct bd_copier *copier, struct bd_place place, bd_maker *make, void *context,
		   char path[PATH_MAX]);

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

/* -EEXIST if the name leads to something. */
static inline int bd_check_free(struct bd_copier *copier, struct bd_place place)
{
	struct stat status;
	const int error = bd_copier_stat(copier, place, &status, AT_SYMLINK_NOFOLLOW);

	return !error ? -EEXIST : error == -ENOENT ? 0 : error;
}

/* These calls are direct, as they must be made even if the job was abandoned. */
static inline int bd_close_written(int fd)
{
	return (int)bd_syscall3(SYS_close, fd, 0, 0);
}

static inline int bd_rename_now(struct bd_place from, struct bd_place to, unsigned int flags)
{
	return (int)bd_syscall6(SYS_renameat2, from.dir_fd, (long)from.path, to.dir_fd,
				(long)to.path, flags, 0);
}

static inline int bd_remove_now(struct bd_place place, bool is_directory)
{
	return (int)bd_syscall3(SYS_unlinkat, place.dir_fd, (long)place.path,
				is_directory ? AT_REMOVEDIR : 0);
}

#endif
