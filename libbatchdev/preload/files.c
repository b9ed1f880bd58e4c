// SPDX-License-Identifier: MIT
/* The calls that open, stat, unlink and unmount. Libc has most under several names. */

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "report.h"
#include "wrap.h"

/* musl makes these macros for the plain names. */
#undef open64
#undef openat64
#undef fopen64
#undef stat64
#undef lstat64
#undef fstatat64

/* Where stx_mode is in struct statx, which not every libc declares. */
#define STATX_MODE_OFFSET 28

static int opened(int fd, int dir_fd, const char *path, int flags)
{
	if (fd < 0)
		return fd;
	if (!(flags & (O_ACCMODE | O_DIRECTORY | O_PATH | O_CREAT)))
		bd_report(BD_USE_READ, dir_fd, path);
	bd_note_path(fd, dir_fd, path);
	return fd;
}

#define GET_MODE()                                                                 \
	va_list rest;                                                              \
	va_start(rest, flags);                                                     \
	const bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE; \
	const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                   \
	va_end(rest)

#define WRAP_OPENS(open, openat, open_2, openat_2)                                           \
	WRAP(int, open, const char *path, int flags, ...)                                    \
	{                                                                                    \
		GET_MODE();                                                                  \
		return opened(NEXT(open)(path, flags, mode), AT_FDCWD, path, flags);         \
	}                                                                                    \
	WRAP(int, openat, int dir_fd, const char *path, int flags, ...)                      \
	{                                                                                    \
		GET_MODE();                                                                  \
		return opened(NEXT(openat)(dir_fd, path, flags, mode), dir_fd, path, flags); \
	}                                                                                    \
	WRAP(int, open_2, const char *path, int flags)                                       \
	{                                                                                    \
		return opened(NEXT(open_2)(path, flags), AT_FDCWD, path, flags);             \
	}                                                                                    \
	WRAP(int, openat_2, int dir_fd, const char *path, int flags)                         \
	{                                                                                    \
		return opened(NEXT(openat_2)(dir_fd, path, flags), dir_fd, path, flags);     \
	}

WRAP_OPENS(open, openat, __open_2, __openat_2)
WRAP_OPENS(open64, openat64, __open64_2, __openat64_2)

#define WRAP_FOPEN(name)                                                                          \
	WRAP(FILE *, name, const char *path, const char *mode)                                    \
	{                                                                                         \
		FILE *file = NEXT(name)(path, mode);                                              \
		if (file)                                                                         \
			opened(fileno(file), AT_FDCWD, path, *mode == 'r' ? O_RDONLY : O_WRONLY); \
		return file;                                                                      \
	}

WRAP_FOPEN(fopen)
WRAP_FOPEN(fopen64)

/* A walk that needs no file's status still takes each directory's. */
static int statted(int result, int dir_fd, const char *path, const void *mode)
{
	if (!result && path && *path && !S_ISDIR(*(const mode_t *)mode))
		bd_report(BD_USE_STAT, dir_fd, path);
	return result;
}

#define WRAP_STAT(name, old_name)                                                           \
	WRAP(int, name, const char *path, struct stat *status)                              \
	{                                                                                   \
		return statted(NEXT(name)(path, status), AT_FDCWD, path, &status->st_mode); \
	}                                                                                   \
	WRAP(int, old_name, int version, const char *path, struct stat *status)             \
	{                                                                                   \
		return statted(NEXT(old_name)(version, path, status), AT_FDCWD, path,       \
			       &status->st_mode);                                           \
	}

WRAP_STAT(stat, __xstat)
WRAP_STAT(stat64, __xstat64)
WRAP_STAT(lstat, __lxstat)
WRAP_STAT(lstat64, __lxstat64)

#define WRAP_FSTATAT(name, old_name)                                                               \
	WRAP(int, name, int dir_fd, const char *path, struct stat *status, int flags)              \
	{                                                                                          \
		return statted(NEXT(name)(dir_fd, path, status, flags), dir_fd, path,              \
			       &status->st_mode);                                                  \
	}                                                                                          \
	WRAP(int, old_name, int version, int dir_fd, const char *path, struct stat *status,        \
	     int flags)                                                                            \
	{                                                                                          \
		return statted(NEXT(old_name)(version, dir_fd, path, status, flags), dir_fd, path, \
			       &status->st_mode);                                                  \
	}

WRAP_FSTATAT(fstatat, __fxstatat)
WRAP_FSTATAT(fstatat64, __fxstatat64)

WRAP(int, statx, int dir_fd, const char *path, int flags, unsigned int mask, char *status)
{
	const int result = NEXT(statx)(dir_fd, path, flags, mask, status);
	const mode_t mode = result ? 0 : *(uint16_t *)(status + STATX_MODE_OFFSET);

	return statted(result, dir_fd, path, &mode);
}

static int duplicated(int fd, int original)
{
	if (fd >= 0)
		bd_note_path(fd, original, "");
	return fd;
}

WRAP(int, dup, int fd)
{
	return duplicated(NEXT(dup)(fd), fd);
}

WRAP(int, dup2, int fd, int to)
{
	return duplicated(NEXT(dup2)(fd, to), fd);
}

WRAP(int, dup3, int fd, int to, int flags)
{
	return duplicated(NEXT(dup3)(fd, to, flags), fd);
}

static int control(int (*next)(int, int, ...), int fd, int command, void *argument)
{
	uint32_t *claim = command == F_SETLEASE ? bd_claim_for_lease(fd) : NULL;
	const int result = next(fd, command, argument);

	bd_unclaim(claim);
	return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? duplicated(result, fd) : result;
}

#define WRAP_FCNTL(name)                                           \
	WRAP(int, name, int fd, int command, ...)                  \
	{                                                          \
		va_list rest;                                      \
		va_start(rest, command);                           \
		void *argument = va_arg(rest, void *);             \
		va_end(rest);                                      \
		return control(NEXT(name), fd, command, argument); \
	}

WRAP_FCNTL(fcntl)
WRAP_FCNTL(fcntl64)

/* The file at `path` may lose its name. */
#define WRAP_UNLINK(name, arguments, ...)                    \
	WRAP(int, name, __VA_ARGS__)                         \
	{                                                    \
		uint32_t *claim = bd_claim_for_unlink(path); \
		const int result = NEXT(name) arguments;     \
		bd_unclaim(claim);                           \
		return result;                               \
	}

WRAP_UNLINK(unlink, (path), const char *path)
WRAP_UNLINK(remove, (path), const char *path)
WRAP_UNLINK(unlinkat, (dir_fd, path, flags), int dir_fd, const char *path, int flags)
WRAP_UNLINK(rename, (from, path), const char *from, const char *path)
WRAP_UNLINK(renameat, (from_fd, from, dir_fd, path), int from_fd, const char *from, int dir_fd,
	    const char *path)
WRAP_UNLINK(renameat2, (from_fd, from, dir_fd, path, flags), int from_fd, const char *from,
	    int dir_fd, const char *path, unsigned int flags)

#define WRAP_UMOUNT(name, arguments, ...)                 \
	WRAP(int, name, __VA_ARGS__)                      \
	{                                                 \
		uint32_t *claim = bd_claim_for_unmount(); \
		const int result = NEXT(name) arguments;  \
		bd_unclaim(claim);                        \
		return result;                            \
	}

WRAP_UMOUNT(umount, (path), const char *path)
WRAP_UMOUNT(umount2, (path, flags), const char *path, int flags)
