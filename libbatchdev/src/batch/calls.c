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

int batchdev_add(struct batchdev_batch *batch, struct batchdev_arg a, struct batchdev_arg b)
{
	return ADD(batch, BATCHDEV_NR_ADD, 0, a, b);
}

int batchdev_sub(struct batchdev_batch *batch, struct batchdev_arg a, struct batchdev_arg b)
{
	return ADD(batch, BATCHDEV_NR_SUB, 0, a, b);
}

int batchdev_and(struct batchdev_batch *batch, struct batchdev_arg a, struct batchdev_arg b)
{
	return ADD(batch, BATCHDEV_NR_AND, 0, a, b);
}

int batchdev_open(struct batchdev_batch *batch, const char *path, int flags, mode_t mode)
{
	return batchdev_openat(batch, batchdev_int(AT_FDCWD), path, flags, mode);
}

int batchdev_openat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		    int flags, mode_t mode)
{
	return ADD(batch, SYS_openat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_int(flags), batchdev_int(mode));
}

int batchdev_close(struct batchdev_batch *batch, struct batchdev_arg fd)
{
	return ADD(batch, SYS_close, release_flags(fd), fd);
}

int batchdev_read(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
		  struct batchdev_arg size)
{
	return ADD(batch, SYS_read, BATCHDEV_OP_RETRY, fd, batchdev_ptr(buffer), size);
}

int batchdev_write(struct batchdev_batch *batch, struct batchdev_arg fd, const void *buffer,
		   struct batchdev_arg size)
{
	return ADD(batch, SYS_write, BATCHDEV_OP_RETRY, fd, batchdev_ptr(buffer), size);
}

int batchdev_pread(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
		   struct batchdev_arg size, struct batchdev_arg offset)
{
	return ADD(batch, SYS_pread64, BATCHDEV_OP_RETRY, fd, batchdev_ptr(buffer), size, offset);
}

int batchdev_pwrite(struct batchdev_batch *batch, struct batchdev_arg fd, const void *buffer,
		    struct batchdev_arg size, struct batchdev_arg offset)
{
	return ADD(batch, SYS_pwrite64, BATCHDEV_OP_RETRY, fd, batchdev_ptr(buffer), size, offset);
}

int batchdev_lseek(struct batchdev_batch *batch, struct batchdev_arg fd, struct batchdev_arg offset,
		   int whence)
{
	return ADD(batch, SYS_lseek, 0, fd, offset, batchdev_int(whence));
}

int batchdev_fsync(struct batchdev_batch *batch, struct batchdev_arg fd)
{
	return ADD(batch, SYS_fsync, BATCHDEV_OP_RETRY, fd);
}

int batchdev_ftruncate(struct batchdev_batch *batch, struct batchdev_arg fd,
		       struct batchdev_arg size)
{
	return ADD(batch, SYS_ftruncate, BATCHDEV_OP_RETRY, fd, size);
}

int batchdev_fstat(struct batchdev_batch *batch, struct batchdev_arg fd, struct stat *status)
{
	return ADD(batch, SYS_fstat, BATCHDEV_OP_RETRY, fd, batchdev_ptr(status));
}

int batchdev_fstatat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		     struct stat *status, int flags)
{
	return ADD(batch, SYS_newfstatat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_ptr(status), batchdev_int(flags));
}

int batchdev_statx(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		   int flags, unsigned int mask, struct statx *status)
{
	return ADD(batch, SYS_statx, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_int(flags), batchdev_int(mask), batchdev_ptr(status));
}

int batchdev_getdents64(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
			struct batchdev_arg size)
{
	return ADD(batch, SYS_getdents64, BATCHDEV_OP_RETRY, fd, batchdev_ptr(buffer), size);
}

int batchdev_mkdirat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		     mode_t mode)
{
	return ADD(batch, SYS_mkdirat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_int(mode));
}

int batchdev_unlinkat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		      int flags)
{
	return ADD(batch, SYS_unlinkat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_int(flags));
}

int batchdev_renameat2(struct batchdev_batch *batch, struct batchdev_arg old_dir_fd,
		       const char *old_path, struct batchdev_arg new_dir_fd, const char *new_path,
		       unsigned int flags)
{
	return ADD(batch, SYS_renameat2, BATCHDEV_OP_RETRY, old_dir_fd, batchdev_ptr(old_path),
		   new_dir_fd, batchdev_ptr(new_path), batchdev_int(flags));
}

int batchdev_readlinkat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
			char *buffer, struct batchdev_arg size)
{
	return ADD(batch, SYS_readlinkat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_ptr(buffer), size);
}

int batchdev_symlinkat(struct batchdev_batch *batch, const char *target, struct batchdev_arg dir_fd,
		       const char *path)
{
	return ADD(batch, SYS_symlinkat, BATCHDEV_OP_RETRY, batchdev_ptr(target), dir_fd,
		   batchdev_ptr(path));
}

int batchdev_faccessat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		       int mode)
{
	return ADD(batch, SYS_faccessat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_int(mode));
}

int batchdev_linkat(struct batchdev_batch *batch, struct batchdev_arg old_dir_fd,
		    const char *old_path, struct batchdev_arg new_dir_fd, const char *new_path,
		    int flags)
{
	return ADD(batch, SYS_linkat, BATCHDEV_OP_RETRY, old_dir_fd, batchdev_ptr(old_path),
		   new_dir_fd, batchdev_ptr(new_path), batchdev_int(flags));
}

int batchdev_fchmod(struct batchdev_batch *batch, struct batchdev_arg fd, struct batchdev_arg mode)
{
	return ADD(batch, SYS_fchmod, BATCHDEV_OP_RETRY, fd, mode);
}

int batchdev_fchmodat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		      struct batchdev_arg mode)
{
	return ADD(batch, SYS_fchmodat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path), mode);
}

int batchdev_fchown(struct batchdev_batch *batch, struct batchdev_arg fd, struct batchdev_arg owner,
		    struct batchdev_arg group)
{
	return ADD(batch, SYS_fchown, BATCHDEV_OP_RETRY, fd, owner, group);
}

int batchdev_fchownat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		      struct batchdev_arg owner, struct batchdev_arg group, int flags)
{
	return ADD(batch, SYS_fchownat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path), owner, group,
		   batchdev_int(flags));
}

int batchdev_utimensat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		       const struct timespec *times, int flags)
{
	return ADD(batch, SYS_utimensat, BATCHDEV_OP_RETRY, dir_fd, batchdev_ptr(path),
		   batchdev_ptr(times), batchdev_int(flags));
}

int batchdev_copy_file_range(struct batchdev_batch *batch, struct batchdev_arg in_fd,
			     int64_t *in_offset, struct batchdev_arg out_fd, int64_t *out_offset,
			     struct batchdev_arg size, unsigned int flags)
{
	return ADD(batch, SYS_copy_file_range, BATCHDEV_OP_RETRY, in_fd, batchdev_ptr(in_offset),
		   out_fd, batchdev_ptr(out_offset), size, batchdev_int(flags));
}

int batchdev_mmap(struct batchdev_batch *batch, struct batchdev_arg address,
		  struct batchdev_arg size, int protection, int flags, struct batchdev_arg fd,
		  struct batchdev_arg offset)
{
	return ADD(batch, SYS_mmap, 0, address, size, batchdev_int(protection), batchdev_int(flags),
		   fd, offset);
}

int batchdev_munmap(struct batchdev_batch *batch, struct batchdev_arg address,
		    struct batchdev_arg size)
{
	return ADD(batch, SYS_munmap, release_flags(address), address, size);
}

int batchdev_madvise(struct batchdev_batch *batch, struct batchdev_arg address,
		     struct batchdev_arg size, int advice)
{
	return ADD(batch, SYS_madvise, 0, address, size, batchdev_int(advice));
}

int batchdev_socket(struct batchdev_batch *batch, int domain, int type, int protocol)
{
	return ADD(batch, SYS_socket, 0, batchdev_int(domain), batchdev_int(type),
		   batchdev_int(protocol));
}

int batchdev_connect(struct batchdev_batch *batch, struct batchdev_arg fd,
		     const struct sockaddr *address, socklen_t address_size)
{
	return ADD(batch, SYS_connect, BATCHDEV_OP_RETRY, fd, batchdev_ptr(address),
		   batchdev_int(address_size));
}

int batchdev_accept4(struct batchdev_batch *batch, struct batchdev_arg fd, struct sockaddr *address,
		     socklen_t *address_size, int flags)
{
	return ADD(batch, SYS_accept4, BATCHDEV_OP_RETRY, fd, batchdev_ptr(address),
		   batchdev_ptr(address_size), batchdev_int(flags));
}

int batchdev_send(struct batchdev_batch *batch, struct batchdev_arg fd, const void *buffer,
		  struct batchdev_arg size, int flags)
{
	return ADD(batch, SYS_sendto, BATCHDEV_OP_RETRY, fd, batchdev_ptr(buffer), size,
		   batchdev_int(flags));
}

int batchdev_recv(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
		  struct batchdev_arg size, int flags)
{
	return ADD(batch, SYS_recvfrom, BATCHDEV_OP_RETRY, fd, batchdev_ptr(buffer), size,
		   batchdev_int(flags));
}

int batchdev_shutdown(struct batchdev_batch *batch, struct batchdev_arg fd, int how)
{
	return ADD(batch, SYS_shutdown, 0, fd, batchdev_int(how));
}
