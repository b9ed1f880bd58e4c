/* SPDX-License-Identifier: MIT */
/*
 * Add a common call to a batch. Each takes the arguments of the system call of
 * the same name, and returns the op's index.
 *
 * Those that can block are made again after EINTR (BATCHDEV_OP_RETRY), unless
 * it keeps coming with no signal behind it.
 * batchdev_close() and batchdev_munmap() of a reference are clean-up ops
 * (BATCHDEV_OP_CLEANUP). batchdev_set_arg() can make any argument a reference.
 */
#ifndef BATCHDEV_CALLS_H
#define BATCHDEV_CALLS_H

#include <batchdev/batch.h>
#include <sys/socket.h>
#include <sys/types.h>

BATCHDEV_BEGIN_DECLS

struct stat;
struct statx;
struct timespec;

/* Files */
int batchdev_open(struct batchdev_batch *batch, const char *path, int flags, mode_t mode);
int batchdev_openat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		    int flags, mode_t mode);
int batchdev_close(struct batchdev_batch *batch, struct batchdev_arg fd);
int batchdev_read(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
		  struct batchdev_arg size);
int batchdev_write(struct batchdev_batch *batch, struct batchdev_arg fd, const void *buffer,
		   struct batchdev_arg size);
int batchdev_pread(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
		   struct batchdev_arg size, struct batchdev_arg offset);
int batchdev_pwrite(struct batchdev_batch *batch, struct batchdev_arg fd, const void *buffer,
		    struct batchdev_arg size, struct batchdev_arg offset);
int batchdev_lseek(struct batchdev_batch *batch, struct batchdev_arg fd, struct batchdev_arg offset,
		   int whence);
int batchdev_fsync(struct batchdev_batch *batch, struct batchdev_arg fd);
int batchdev_ftruncate(struct batchdev_batch *batch, struct batchdev_arg fd,
		       struct batchdev_arg size);
int batchdev_fstat(struct batchdev_batch *batch, struct batchdev_arg fd, struct stat *status);
int batchdev_fstatat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		     struct stat *status, int flags);
int batchdev_statx(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		   int flags, unsigned int mask, struct statx *status);
int batchdev_copy_file_range(struct batchdev_batch *batch, struct batchdev_arg in_fd,
			     int64_t *in_offset, struct batchdev_arg out_fd, int64_t *out_offset,
			     struct batchdev_arg size, unsigned int flags);

/* Modes, owners and times. With a NULL path, batchdev_utimensat() acts on dir_fd itself. */
int batchdev_fchmod(struct batchdev_batch *batch, struct batchdev_arg fd, struct batchdev_arg mode);
int batchdev_fchmodat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		      struct batchdev_arg mode);
int batchdev_fchown(struct batchdev_batch *batch, struct batchdev_arg fd, struct batchdev_arg owner,
		    struct batchdev_arg group);
int batchdev_fchownat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		      struct batchdev_arg owner, struct batchdev_arg group, int flags);
int batchdev_utimensat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		       const struct timespec *times, int flags);

/* Directories */
int batchdev_getdents64(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
			struct batchdev_arg size);
int batchdev_mkdirat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		     mode_t mode);
int batchdev_unlinkat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		      int flags);
int batchdev_renameat2(struct batchdev_batch *batch, struct batchdev_arg old_dir_fd,
		       const char *old_path, struct batchdev_arg new_dir_fd, const char *new_path,
		       unsigned int flags);
int batchdev_readlinkat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
			char *buffer, struct batchdev_arg size);
int batchdev_linkat(struct batchdev_batch *batch, struct batchdev_arg old_dir_fd,
		    const char *old_path, struct batchdev_arg new_dir_fd, const char *new_path,
		    int flags);
int batchdev_symlinkat(struct batchdev_batch *batch, const char *target, struct batchdev_arg dir_fd,
		       const char *path);
int batchdev_faccessat(struct batchdev_batch *batch, struct batchdev_arg dir_fd, const char *path,
		       int mode);

/* Memory */
int batchdev_mmap(struct batchdev_batch *batch, struct batchdev_arg address,
		  struct batchdev_arg size, int protection, int flags, struct batchdev_arg fd,
		  struct batchdev_arg offset);
int batchdev_munmap(struct batchdev_batch *batch, struct batchdev_arg address,
		    struct batchdev_arg size);
int batchdev_madvise(struct batchdev_batch *batch, struct batchdev_arg address,
		     struct batchdev_arg size, int advice);

/* Sockets */
int batchdev_socket(struct batchdev_batch *batch, int domain, int type, int protocol);
int batchdev_connect(struct batchdev_batch *batch, struct batchdev_arg fd,
		     const struct sockaddr *address, socklen_t address_size);
int batchdev_accept4(struct batchdev_batch *batch, struct batchdev_arg fd, struct sockaddr *address,
		     socklen_t *address_size, int flags);
int batchdev_send(struct batchdev_batch *batch, struct batchdev_arg fd, const void *buffer,
		  struct batchdev_arg size, int flags);
int batchdev_recv(struct batchdev_batch *batch, struct batchdev_arg fd, void *buffer,
		  struct batchdev_arg size, int flags);
int batchdev_shutdown(struct batchdev_batch *batch, struct batchdev_arg fd, int how);

BATCHDEV_END_DECLS

#endif
