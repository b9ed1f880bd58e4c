// SPDX-License-Identifier: MIT

#include "file.h"

#include <limits.h>
#include <stdio.h>

#include "attributes.h"
#include "contents.h"

#define PRIVATE (S_IRUSR | S_IWUSR)

int bd_refusal_of(mode_t mode)
{
	if (S_ISREG(mode))
		return 0;
	return S_ISDIR(mode) ? -EISDIR : -ENXIO;
}

/* The name may have become a FIFO's since it was looked at, and that must not block. */
static int open_regular(struct bd_copier *copier, struct bd_place place, int flags,
			struct stat *status)
{
	int fd = bd_copier_open(copier, place, flags | O_NOCTTY | O_NONBLOCK, PRIVATE);

	/* Someone has a lease on it, which is worth waiting for. */
	if (fd == -EAGAIN)
		fd = bd_copier_open(copier, place, flags | O_NOCTTY, PRIVATE);
	if (fd < 0)
		return fd;

	int error = bd_copier_fstat(copier, fd, status);

	if (!error)
		error = bd_refusal_of(status->st_mode);
	if (error)
		bd_close(fd);
	return error ? error : fd;
}

int bd_source_open(struct bd_copier *copier, struct bd_place place, int flags,
		   struct bd_source *source)
{
	source->fd = open_regular(copier, place, O_RDONLY | flags, &source->status);
	if (source->fd < 0)
		return source->fd;
	source->has_xattrs = bd_may_have_xattrs(copier, source->fd);
	return 0;
}

static int set_mode(struct bd_copier *copier, const struct bd_source *source, int fd)
{
	return BD_DO(copier, fchmod, fd, source->status.st_mode & BD_MODE_BITS);
}

/* The times go last, so that a copy whose process was killed does not look up to date. */
static int copy_attributes(struct bd_copier *copier, const struct bd_source *source, int fd,
			   bool has_mode)
{
	int error = source->has_xattrs ? bd_copy_xattrs(copier, source->fd, fd) : 0;

	if (!error && !has_mode)
		error = set_mode(copier, source, fd);
	return error ? error
		     : bd_copy_times(copier, &source->status, (struct bd_place){ fd, NULL });
}

/* A network file system may tell only now that the data did not arrive. */
static int close_written(int fd)
{
	const int result = (int)bd_syscall3(SYS_close, fd, 0, 0);

	return result == -EINTR ? -EIO : result;
}

static bool was_born_with(struct bd_copier *copier, int fd, mode_t mode)
{
	struct stat status;

	if (copier->lessons.exact_mode != mode && !bd_copier_fstat(copier, fd, &status) &&
	    status.st_mode == mode)
		copier->lessons.exact_mode = mode;
	return copier->lessons.exact_mode == mode;
}

int bd_copy_to_new(struct bd_copier *copier, const struct bd_source *source, struct bd_place to)
{
	const mode_t mode = source->status.st_mode;
	/* Until its ACL is there, the mode alone could let in too many. */
	const int fd = bd_copier_open(copier, to, O_WRONLY | O_CREAT | O_EXCL,
				      source->has_xattrs ? PRIVATE : mode & BD_RWX_BITS);

	if (fd < 0)
		return fd;

	const int shortfall = bd_copy_contents(copier, source->fd, fd, &source->status);
	int error = shortfall;

	if (!error)
		error = copy_attributes(copier, source, fd,
					!source->has_xattrs && was_born_with(copier, fd, mode));

	const int closed = close_written(fd);

	if (shortfall || closed || copier->error)
		bd_syscall3(SYS_unlinkat, to.dir_fd, (long)to.path, 0);
	return error ? error : closed;
}

/* These calls are direct, as they must be made even if the job was abandoned. */
static bool unlinks_if_same(struct bd_place place, const struct stat *file)
{
	struct stat found;

	return !fstatat(place.dir_fd, place.path, &found, AT_SYMLINK_NOFOLLOW) &&
	       bd_is_same(bd_identity_of(file), &found) && !unlinkat(place.dir_fd, place.path, 0);
}

static void remove_short(struct bd_place place, const struct stat *file)
{
	if (unlinks_if_same(place, file))
		return;

	/* The name may be a symbolic link's. */
	const int fd =
		(int)bd_syscall3(SYS_openat, place.dir_fd, (long)place.path, O_PATH | O_CLOEXEC);
	char link[sizeof("/proc/thread-self/fd/2147483647")], path[PATH_MAX] = "";

	if (fd < 0)
		return;
	(void)snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) > 0)
		unlinks_if_same((struct bd_place){ AT_FDCWD, path }, file);
	bd_close(fd);
}

static int refusal_to_overwrite(const struct bd_source *source, const struct stat *old)
{
	return bd_is_same(bd_identity_of(old), &source->status) ? -EINVAL
								: bd_refusal_of(old->st_mode);
}

int bd_copy_in_place(struct bd_copier *copier, const struct bd_source *source, struct bd_place to)
{
	struct stat old;
	int error = bd_copier_stat(copier, to, &old, 0) ? 0 : refusal_to_overwrite(source, &old);
	const int fd = error ? error : open_regular(copier, to, O_WRONLY | O_CREAT, &old);

	if (fd < 0)
		return fd;
	/* Only the descriptor shows for certain what would be emptied. */
	error = refusal_to_overwrite(source, &old);
	if (!error && old.st_size)
		error = BD_DO(copier, ftruncate, fd, 0);
	if (error) {
		bd_close(fd);
		return error;
	}

	const int shortfall = bd_copy_contents(copier, source->fd, fd, &source->status);

	/* It may have other names, or one that can't be removed. */
	if (shortfall)
		bd_syscall3(SYS_ftruncate, fd, 0, 0);
	error = shortfall ? shortfall : copy_attributes(copier, source, fd, false);

	const int closed = close_written(fd);

	if (shortfall || closed)
		remove_short(to, &old);
	return error ? error : closed;
}
