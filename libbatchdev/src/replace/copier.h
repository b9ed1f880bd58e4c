/* SPDX-License-Identifier: MIT */
/*
 * One thread's means of copying and replacing files. Each step depends on what the last one found,
 * and costs the kernel far more than a crossing, so the calls go through the executor one at a
 * time.
 */
#ifndef BD_REPLACE_COPIER_H
#define BD_REPLACE_COPIER_H

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "acl.h"
#include "engine/executor.h"
#include "engine/dirfd_cache.h"

#define BD_COPY_BUFFER ((size_t)128 << 10)
#define BD_OPEN_PLACE (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define BD_MODE_BITS 07777
#define BD_NO_FD (-1)

struct bd_file {
	/* If it is BD_NO_FD, the file is reached by its place. */
	int fd;
	struct bd_place place;
	struct stat status;
	/* False only if it surely has none that matter. */
	bool may_have_xattrs;
};

/* What new files in one directory have shown, which saves calls on the next. Zero: nothing. */
struct bd_new_files {
	bool is_known, inherit_acl, refuse_chmod;
	dev_t device;
	uid_t owner;
	gid_t group;
	/* The mode that the last one was made with, and what the umask left of that. */
	mode_t asked, got;
	bool cannot_clone;
	dev_t cannot_clone_from;
};

struct bd_copier {
	struct bd_executor *executor;
	/* NULL, or what the bytes of contents are added to. */
	struct batchdev_tree_progress *progress;
	/* Why the job must end. From then on no call is made, and each gives -ECANCELED. */
	int error;
	struct bd_new_files new_files;
	size_t parent_length;
	/* Whether a chmod has worked on a directory that it made. */
	bool can_chmod_directories;
	/* The last group that the caller was found unable to give a file. */
	gid_t refused_group;
	uint32_t temporary_names;

	/* The rest is not cleared, and most of its pages are never touched. */
	char parent[PATH_MAX];
	/* Of the model, for the file in hand, and as found on that. */
	struct bd_acl model_acl, wanted_acl, found_acl;
	char names[BD_ATTRIBUTE_MAX + 1], value[BD_ATTRIBUTE_MAX];
	_Alignas(uint64_t) char buffer[BD_COPY_BUFFER];
};

struct bd_identity {
	dev_t device;
	ino_t inode;
};

static inline void bd_copier_init(struct bd_copier *copier, struct bd_executor *executor)
{
	memset(copier, 0, offsetof(struct bd_copier, parent));
	copier->executor = executor;
	copier->refused_group = (gid_t)-1;
}

/* Not allowed or not possible, as against tried and failed. */
static inline bool bd_is_refusal(int error)
{
	return error == -EPERM || error == -EACCES || error == -ENOSYS || error == -EOPNOTSUPP ||
	       error == -EINVAL;
}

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
	return bd_executor_call(copier->executor, op, &copier->error);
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
