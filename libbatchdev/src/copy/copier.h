/* SPDX-License-Identifier: MIT */
/*
 * One thread's means of copying. Each step of a copy depends on what the last one found, and
 * costs the kernel far more than a crossing, so the calls go through the lane one at a time.
 */
#ifndef BD_COPY_COPIER_H
#define BD_COPY_COPIER_H

#include <fcntl.h>
#include <sys/stat.h>

#include "engine/lane.h"
#include "engine/shortcut.h"

/* Enough for the longest list of extended attributes, and the longest value beside it. */
#define BD_COPY_BUFFER ((size_t)128 << 10)
#define BD_OPEN_PLACE (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define BD_RWX_BITS 0777
#define BD_MODE_BITS 07777

/* What new files in one directory have shown, which saves calls on the next. Zero: nothing. */
struct bd_lessons {
	/* A file that was made with this st_mode had just that, whatever the umask. */
	mode_t exact_mode;
	bool cannot_clone;
	dev_t cannot_clone_from;
};

struct bd_copier {
	struct bd_lane *lane;
	char *buffer;
	struct bd_lessons lessons;
	/* Why the job must end. From then on no call is made, and each gives -ECANCELED. */
	int error;
};

struct bd_identity {
	dev_t device;
	ino_t inode;
};

static inline struct bd_identity bd_identity_of(const struct stat *status)
{
	return (struct bd_identity){ status->st_dev, status->st_ino };
}

static inline bool bd_is_same(struct bd_identity identity, const struct stat *status)
{
	return identity.device == status->st_dev && identity.inode == status->st_ino;
}

static inline int64_t bd_copier_call(struct bd_copier *copier, struct batchdev_op op)
{
	int64_t result = 0;

	if (!copier->error)
		copier->error = bd_lane_call(copier->lane, op, &result);
	return copier->error ? -ECANCELED : result;
}

/* For a call whose result fits an int. Not by BD_CALL, as musl makes macros of some names. */
#define BD_DO(copier, name, ...)                                                       \
	((int)bd_copier_call(copier, (struct batchdev_op){ .nr = SYS_##name,           \
							   .flags = BATCHDEV_OP_RETRY, \
							   .args = { __VA_ARGS__ } }))

static inline int bd_copier_open(struct bd_copier *copier, struct bd_place place, int flags,
				 mode_t mode)
{
	return BD_DO(copier, openat, place.dir_fd, (uintptr_t)place.path, flags | O_CLOEXEC, mode);
}

static inline int bd_copier_stat(struct bd_copier *copier, struct bd_place place,
				 struct stat *status, int flags)
{
	*status = (struct stat){ 0 };
	return BD_DO(copier, newfstatat, place.dir_fd, (uintptr_t)place.path, (uintptr_t)status,
		     flags);
}

static inline int bd_copier_fstat(struct bd_copier *copier, int fd, struct stat *status)
{
	*status = (struct stat){ 0 };
	return BD_DO(copier, fstat, fd, (uintptr_t)status);
}

#endif
