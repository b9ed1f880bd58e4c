// SPDX-License-Identifier: MIT
/* The typed helpers: the common system calls, and the in-line ops. */

#include <batchdev/calls.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "batch.h"

#define ADD(batch, nr, flags, ...)                                                   \
	bd_batch_add(batch, nr, flags, (const struct batchdev_arg[]){ __VA_ARGS__ }, \
		     sizeof((const struct batchdev_arg[]){ __VA_ARGS__ }) /          \
			     sizeof(struct batchdev_arg))

/* What the batch itself acquired, it releases even when abandoned. */
static unsigned int release_flags(struct batchdev_arg resource)
{
	return resource.is_reference ? BATCHDEV_OP_CLEANUP : 0;
}

static bool is_valid_access(struct batchdev_arg address, size_t size)
{
	return (address.is_reference || address.value) &&
	       (size == 1 || size == 2 || size == 4 || size == 8);
}

int batchdev_load(struct batchdev_batch *batch, struct batchdev_arg address, size_t size)
{
	if (!is_valid_access(address, size))
		return bd_batch_fail(batch, -EINVAL);
	return ADD(batch, BATCHDEV_NR_LOAD, 0, address, batchdev_int((int64_t)size));
}

int batchdev_store(struct batchdev_batch *batch, struct batchdev_arg address,
		   struct batchdev_arg value, size_t size)
{
	if (!is_valid_access(address, size))
		return bd_batch_fail(batch, -EINVAL);
	return ADD(batch, BATCHDEV_NR_STORE, 0, address, value, batchdev_int((int64_t)size));
}

int batchdev_open(struct batchdev_batch *batch, const char *path, int flags, mode_t mode)
{
	return batchdev_openat(batch, batchdev_int(AT_FDCWD), path, flags, mode);
}

typedef struct batchdev_arg arg;

#define INT batchdev_int
#define PTR batchdev_ptr
#define RETRY BATCHDEV_OP_RETRY
#define LIST(...) __VA_ARGS__

/* A function, its parameters after the batch, and its op: number, flags and arguments. */
#define HELPER(name, parameters, ...)                           \
	int name(struct batchdev_batch *batch, LIST parameters) \
	{                                                       \
		return ADD(batch, __VA_ARGS__);                 \
	}

HELPER(batchdev_add, (arg a, arg b), BATCHDEV_NR_ADD, 0, a, b)
HELPER(batchdev_sub, (arg a, arg b), BATCHDEV_NR_SUB, 0, a, b)
HELPER(batchdev_and, (arg a, arg b), BATCHDEV_NR_AND, 0, a, b)
HELPER(batchdev_openat, (arg dir_fd, const char *path, int flags, mode_t mode), SYS_openat, RETRY,
       dir_fd, PTR(path), INT(flags), INT(mode))
HELPER(batchdev_close, (arg fd), SYS_close, release_flags(fd), fd)
HELPER(batchdev_read, (arg fd, void *buffer, arg size), SYS_read, RETRY, fd, PTR(buffer), size)
HELPER(batchdev_write, (arg fd, const void *buffer, arg size), SYS_write, RETRY, fd, PTR(buffer),
       size)
HELPER(batchdev_pread, (arg fd, void *buffer, arg size, arg offset), SYS_pread64, RETRY, fd,
       PTR(buffer), size, offset)
HELPER(batchdev_pwrite, (arg fd, const void *buffer, arg size, arg offset), SYS_pwrite64, RETRY, fd,
       PTR(buffer), size, offset)
HELPER(batchdev_lseek, (arg fd, arg offset, int whence), SYS_lseek, 0, fd, offset, INT(whence))
HELPER(batchdev_fsync, (arg fd), SYS_fsync, RETRY, fd)
HELPER(batchdev_ftruncate, (arg fd, arg size), SYS_ftruncate, RETRY, fd, size)
HELPER(batchdev_fstat, (arg fd, struct stat *status), SYS_fstat, RETRY, fd, PTR(status))
HELPER(batchdev_fstatat, (arg dir_fd, const char *path, struct stat *status, int flags),
       SYS_newfstatat, RETRY, dir_fd, PTR(path), PTR(status), INT(flags))
HELPER(batchdev_statx,
       (arg dir_fd, const char *path, int flags, unsigned int mask, struct statx *status),
       SYS_statx, RETRY, dir_fd, PTR(path), INT(flags), INT(mask), PTR(status))
HELPER(batchdev_getdents64, (arg fd, void *buffer, arg size), SYS_getdents64, RETRY, fd,
       PTR(buffer), size)
HELPER(batchdev_mkdirat, (arg dir_fd, const char *path, mode_t mode), SYS_mkdirat, RETRY, dir_fd,
       PTR(path), INT(mode))
HELPER(batchdev_unlinkat, (arg dir_fd, const char *path, int flags), SYS_unlinkat, RETRY, dir_fd,
       PTR(path), INT(flags))
HELPER(batchdev_renameat2,
       (arg old_dir_fd, const char *old_path, arg new_dir_fd, const char *new_path,
	unsigned int flags),
       SYS_renameat2, RETRY, old_dir_fd, PTR(old_path), new_dir_fd, PTR(new_path), INT(flags))
HELPER(batchdev_readlinkat, (arg dir_fd, const char *path, char *buffer, arg size), SYS_readlinkat,
       RETRY, dir_fd, PTR(path), PTR(buffer), size)
HELPER(batchdev_symlinkat, (const char *target, arg dir_fd, const char *path), SYS_symlinkat, RETRY,
       PTR(target), dir_fd, PTR(path))
HELPER(batchdev_faccessat, (arg dir_fd, const char *path, int mode), SYS_faccessat, RETRY, dir_fd,
       PTR(path), INT(mode))
HELPER(batchdev_linkat,
       (arg old_dir_fd, const char *old_path, arg new_dir_fd, const char *new_path, int flags),
       SYS_linkat, RETRY, old_dir_fd, PTR(old_path), new_dir_fd, PTR(new_path), INT(flags))
HELPER(batchdev_fchmod, (arg fd, arg mode), SYS_fchmod, RETRY, fd, mode)
HELPER(batchdev_fchmodat, (arg dir_fd, const char *path, arg mode), SYS_fchmodat, RETRY, dir_fd,
       PTR(path), mode)
HELPER(batchdev_fchown, (arg fd, arg owner, arg group), SYS_fchown, RETRY, fd, owner, group)
HELPER(batchdev_fchownat, (arg dir_fd, const char *path, arg owner, arg group, int flags),
       SYS_fchownat, RETRY, dir_fd, PTR(path), owner, group, INT(flags))
HELPER(batchdev_utimensat, (arg dir_fd, const char *path, const struct timespec *times, int flags),
       SYS_utimensat, RETRY, dir_fd, PTR(path), PTR(times), INT(flags))
HELPER(batchdev_copy_file_range,
       (arg in_fd, int64_t *in_offset, arg out_fd, int64_t *out_offset, arg size,
	unsigned int flags),
       SYS_copy_file_range, RETRY, in_fd, PTR(in_offset), out_fd, PTR(out_offset), size, INT(flags))
HELPER(batchdev_mmap, (arg address, arg size, int protection, int flags, arg fd, arg offset),
       SYS_mmap, 0, address, size, INT(protection), INT(flags), fd, offset)
HELPER(batchdev_munmap, (arg address, arg size), SYS_munmap, release_flags(address), address, size)
HELPER(batchdev_madvise, (arg address, arg size, int advice), SYS_madvise, 0, address, size,
       INT(advice))
HELPER(batchdev_socket, (int domain, int type, int protocol), SYS_socket, 0, INT(domain), INT(type),
       INT(protocol))
HELPER(batchdev_connect, (arg fd, const struct sockaddr *address, socklen_t address_size),
       SYS_connect, RETRY, fd, PTR(address), INT(address_size))
HELPER(batchdev_accept4, (arg fd, struct sockaddr *address, socklen_t *address_size, int flags),
       SYS_accept4, RETRY, fd, PTR(address), PTR(address_size), INT(flags))
HELPER(batchdev_send, (arg fd, const void *buffer, arg size, int flags), SYS_sendto, RETRY, fd,
       PTR(buffer), size, INT(flags))
HELPER(batchdev_recv, (arg fd, void *buffer, arg size, int flags), SYS_recvfrom, RETRY, fd,
       PTR(buffer), size, INT(flags))
HELPER(batchdev_shutdown, (arg fd, int how), SYS_shutdown, 0, fd, INT(how))
