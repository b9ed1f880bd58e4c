// SPDX-License-Identifier: MIT
/* Files: their descriptors, contents and attributes. */

#include <linux/aio_abi.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include "differential.h"

SCENARIO(opening, .observe = observe_files)
{
	const struct open_how beneath = { .flags = O_RDONLY, .resolve = RESOLVE_BENEATH };
	const long fd = OK(openat, AT_FDCWD, "f", O_RDWR | O_CREAT | O_EXCL, 0666);

	FAILS(EEXIST, openat, AT_FDCWD, "f", O_RDWR | O_CREAT | O_EXCL, 0666);
	FAILS(EFAULT, openat, AT_FDCWD, NO_MEMORY, O_RDONLY);
	OK(openat, AT_FDCWD, "g", O_WRONLY | O_CREAT, 0600);
	OK(openat, AT_FDCWD, "f", O_WRONLY | O_APPEND | O_CLOEXEC);
	FAILS(ENOTDIR, openat, fd, "f", O_RDONLY);
	OK(openat2, AT_FDCWD, "f", &beneath, sizeof(beneath));
	FAILS(EXDEV, openat2, AT_FDCWD, "..", &beneath, sizeof(beneath));
	OK(close_range, fd + 2, fd + 3, 0);
	FAILS(EINVAL, close_range, fd + 1, fd, 0);
	OK(dup, fd);
	FAILS(EBADF, dup, NO_FD);
	OK(dup3, fd, fd + 1, 0);
	OK(dup3, fd, fd + 5, O_CLOEXEC);
	FAILS(EINVAL, dup3, fd, fd, 0);
	OK(fcntl, fd, F_SETFL, O_NONBLOCK);
	FAILS(EINVAL, fcntl, fd, NO_FLAGS);
	OK(ioctl, fd, FIOCLEX);
	FAILS(ENOTTY, ioctl, fd, TIOCGWINSZ, &out);
	OK(flock, fd, LOCK_EX);
	FAILS(EAGAIN, flock, OK(openat, AT_FDCWD, "f", O_RDONLY), LOCK_SH | LOCK_NB);
	OK(close, fd);
	FAILS(EBADF, close, fd);
	OK(memfd_create, "name", MFD_CLOEXEC);
	FAILS(EINVAL, memfd_create, "name", NO_FLAGS);
}

SCENARIO(reading_and_writing, .observe = observe_files)
{
	const struct iovec to[] = { { out.bytes, 2 }, { out.bytes + 8, 3 } };
	const struct iovec from[] = { { "ab", 2 }, { "cde", 3 } };
	const int fd = make_file();
	const long other = OK(openat, AT_FDCWD, "g", O_RDWR | O_CREAT, 0644);
	off_t offset = 1;

	OK(read, fd, &out, 4);
	FAILS(EFAULT, read, fd, NO_MEMORY, 4);
	OK(write, fd, "xy", 2);
	FAILS(EBADF, write, NO_FD, "xy", 2);
	OK(pread64, fd, &out, 100, 3);
	FAILS(EINVAL, pread64, fd, &out, 1, -1);
	OK(pwrite64, fd, "far", 3, 20);
	FAILS(EFAULT, pwrite64, fd, NO_MEMORY, 3, 0);
	OK(readv, fd, to, 2);
	FAILS(EINVAL, readv, fd, to, UIO_MAXIOV + 1);
	OK(writev, fd, from, 2);
	FAILS(EFAULT, writev, fd, NO_MEMORY, 2);
	OK(preadv, fd, to, 2, 1);
	FAILS(EINVAL, preadv, fd, to, 2, -2);
	OK(pwritev, fd, from, 2, 30);
	FAILS(EBADF, pwritev, NO_FD, from, 2, 0);
	OK(preadv2, fd, to, 2, -1, 0, 0);
	FAILS(EOPNOTSUPP, preadv2, fd, to, 2, 0, 0, NO_FLAGS);
	OK(pwritev2, fd, from, 2, 0, 0, RWF_APPEND);
	FAILS(EOPNOTSUPP, pwritev2, fd, from, 2, 0, 0, NO_FLAGS);
	OK(lseek, fd, 1L << 40, SEEK_SET);
	FAILS(EINVAL, lseek, fd, -1, SEEK_SET);
	OK(sendfile, other, fd, &offset, 4);
	FAILS(EBADF, sendfile, NO_FD, fd, &offset, 4);
	OK(copy_file_range, fd, &offset, other, NULL, 6, 0);
	FAILS(EINVAL, copy_file_range, fd, &offset, other, NULL, 6, 1);
	HOLDS(offset == 11);
	OK(truncate, "f", 5);
	FAILS(EISDIR, truncate, ".", 0);
	OK(ftruncate, fd, 8);
	FAILS(EINVAL, ftruncate, fd, -1);
	OK(fallocate, fd, 0, 0, 50);
	FAILS(EINVAL, fallocate, fd, 0, 0, 0);
}

SCENARIO(syncing, .observe = NULL)
{
	const int fd = make_file();

	OK(fsync, fd);
	FAILS(EBADF, fsync, NO_FD);
	OK(fdatasync, fd);
	FAILS(EBADF, fdatasync, NO_FD);
	OK(sync_file_range, fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	FAILS(EINVAL, sync_file_range, fd, 0, 0, NO_FLAGS);
	FAILS(EBADF, syncfs, NO_FD);
	OK(fadvise64, fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	FAILS(EINVAL, fadvise64, fd, 0, -1, POSIX_FADV_NORMAL);
	OK(readahead, fd, 0, PAGE);
	FAILS(EBADF, readahead, NO_FD, 0, PAGE);
}

SCENARIO(asynchronous_io, .observe = observe_files)
{
	const struct timespec no_wait = { 0 };
	const struct iocb request = { .aio_lio_opcode = IOCB_CMD_PWRITE,
				      .aio_fildes = make_file(),
				      .aio_buf = (uintptr_t) "async",
				      .aio_nbytes = 5 };
	const struct iocb *requests[] = { &request };
	aio_context_t context = 0;

	OK(io_setup, 1, &context);
	FAILS(EINVAL, io_setup, 1, &context);
	OK(io_submit, context, 1, requests);
	FAILS(EINVAL, io_submit, 0, 1, requests);
	VARIES(io_getevents, context, 1, 1, &out, NULL);
	HOLDS(OUT(struct io_event).res == 5);
	FAILS(EINVAL, io_getevents, 0, 1, 1, &out, NULL);
	OK(io_pgetevents, context, 0, 1, &out, &no_wait, NULL);
	FAILS(EFAULT, io_pgetevents, context, 0, 1, &out, &no_wait, NO_MEMORY);
	FAILS(EINVAL, io_cancel, context, &request, &out);
	OK(io_destroy, context);
	FAILS(EINVAL, io_destroy, context);
}

SCENARIO(status, .observe = NULL)
{
	const int fd = make_file();

	MUST(symlink("f", "l"));
	VARIES(newfstatat, AT_FDCWD, "l", &out, 0);
	HOLDS(is_status_of("f"));
	FAILS(ENOENT, newfstatat, AT_FDCWD, "g", &out, 0);
	VARIES(fstat, fd, &out);
	HOLDS(is_status_of("f"));
	FAILS(EFAULT, fstat, fd, NO_MEMORY);
	VARIES(newfstatat, AT_FDCWD, "l", &out, AT_SYMLINK_NOFOLLOW);
	HOLDS(is_status_of("l"));
	FAILS(EINVAL, newfstatat, AT_FDCWD, "f", &out, NO_FLAGS);
	VARIES(statx, fd, "", AT_EMPTY_PATH, STATX_SIZE, &out);
	HOLDS(OUT(struct statx).stx_size == 10);
	FAILS(ENOENT, statx, fd, "", 0, STATX_SIZE, &out);
	VARIES(statfs, ".", &out);
	SEE(OUT(struct statfs).f_type);
	FAILS(ENOENT, statfs, "g", &out);
	VARIES(fstatfs, fd, &out);
	SEE(OUT(struct statfs).f_namelen);
	FAILS(EBADF, fstatfs, NO_FD, &out);
	OK(faccessat, AT_FDCWD, "l", W_OK);
	FAILS(ENOENT, faccessat, AT_FDCWD, "g", F_OK);
	OK(faccessat2, AT_FDCWD, "f", R_OK, AT_EACCESS);
	FAILS(EINVAL, faccessat2, AT_FDCWD, "f", R_OK, NO_FLAGS);
}

SCENARIO(attributes, .observe = observe_files)
{
	const int fd = make_file();

	MUST(symlink("f", "l"));
	OK(fchmod, fd, 0604);
	FAILS(EBADF, fchmod, NO_FD, 0604);
	OK(fchmodat, AT_FDCWD, "l", 0666);
	FAILS(EBADF, fchmodat, NO_FD, "f", 0666);
	OK(fchown, fd, 3, -1);
	FAILS(EBADF, fchown, NO_FD, 3, -1);
	OK(fchownat, AT_FDCWD, "l", 6, 7, AT_SYMLINK_NOFOLLOW);
	FAILS(EINVAL, fchownat, AT_FDCWD, "l", 6, 7, NO_FLAGS);
	OK(umask, 077);
	OK(openat, AT_FDCWD, "g", O_WRONLY | O_CREAT, 0666);

	OK(utimensat, fd, NULL, ((struct timespec[]){ { 1, 0 }, { 400, 0 } }), 0);
	HOLDS(modified() == 400);
	FAILS(EINVAL, utimensat, AT_FDCWD, "f", NULL, NO_FLAGS);
}

static void observe_xattrs(void)
{
	char names[256] = "";

	SEE(listxattr("f", names, sizeof(names)));
	SEE(digest(names, sizeof(names)));
}

SCENARIO(xattrs, .observe = observe_xattrs)
{
	/* Before 6.6, tmpfs has no user attributes. */
	const char *name = geteuid() ? "user.name" : "trusted.name";
	const int fd = make_file();

	OK(setxattr, "f", name, "one", 3, XATTR_CREATE);
	FAILS(EEXIST, setxattr, "f", name, "one", 3, XATTR_CREATE);
	OK(getxattr, "f", name, &out, sizeof(out));
	FAILS(ERANGE, getxattr, "f", name, &out, 1);
	OK(listxattr, "f", &out, sizeof(out));
	FAILS(ERANGE, listxattr, "f", &out, 1);
	OK(removexattr, "f", name);
	FAILS(ENODATA, removexattr, "f", name);

	FAILS(ENODATA, lsetxattr, "f", name, "four", 4, XATTR_REPLACE);
	OK(lsetxattr, "f", name, "four", 4, 0);
	OK(lgetxattr, "f", name, &out, sizeof(out));
	FAILS(ENOENT, lgetxattr, "g", name, &out, sizeof(out));
	OK(llistxattr, "f", NULL, 0);
	FAILS(EFAULT, llistxattr, "f", NO_MEMORY, 100);
	OK(lremovexattr, "f", name);
	FAILS(ERANGE, lremovexattr, "f", "");

	FAILS(ENODATA, fgetxattr, fd, name, &out, sizeof(out));
	OK(fsetxattr, fd, name, "seven", 5, 0);
	FAILS(EINVAL, fsetxattr, fd, name, "seven", 5, NO_FLAGS);
	OK(fgetxattr, fd, name, &out, sizeof(out));
	OK(flistxattr, fd, &out, sizeof(out));
	FAILS(EBADF, flistxattr, NO_FD, &out, sizeof(out));
	OK(fremovexattr, fd, name);
	FAILS(EBADF, fremovexattr, NO_FD, name);
}
