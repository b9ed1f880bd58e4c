// SPDX-License-Identifier: MIT

#include "sampler_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/spare.h"
#include "base/syscall.h"

int bd_kept_file_open(struct bd_kept_file *file, const char *path)
{
	const int fd = (int)bd_syscall3(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return fd;
	if (!bd_spare_keep(fd))
		return -EMFILE;
	if (fstat(fd, &status)) {
		bd_syscall3(SYS_close, fd, 0, 0);
		return -errno;
	}
	*file = (struct bd_kept_file){ fd, status.st_dev, status.st_ino };
	return 0;
}

void bd_kept_file_close(struct bd_kept_file *file)
{
	const int fd = file->fd;
	struct stat status;

	file->fd = -1;
	if (fd >= 0 && !fstat(fd, &status) && status.st_dev == file->device &&
	    status.st_ino == file->inode)
		bd_syscall3(SYS_close, fd, 0, 0);
}
