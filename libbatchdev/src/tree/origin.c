// SPDX-License-Identifier: MIT

#include "origin.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/spare.h"
#include "engine/lane.h"

int bd_origin_init(struct bd_origin *origin, int dir_fd, const char *top)
{
	*origin = (struct bd_origin){ .fd = dir_fd };
	if (dir_fd != AT_FDCWD || top[0] == '/' || !top[0])
		return 0;

	const int fd = (int)bd_syscall3(SYS_openat, AT_FDCWD, (long)".", O_PATH | O_CLOEXEC);

	origin->owns_fd = fd >= 0 && bd_spare_keep(fd);
	if (origin->owns_fd) {
		origin->fd = fd;
		return 0;
	}
	stat(".", &origin->working);

	/* A directory that has been removed has no path, and "" leads nowhere. */
	char *working = getcwd(NULL, 0);

	if (asprintf(&origin->absolute, working ? "%s/%s" : "", working, top) < 0)
		origin->absolute = NULL;
	free(working);
	return origin->absolute ? 0 : -ENOMEM;
}

void bd_origin_destroy(struct bd_origin *origin)
{
	if (origin->owns_fd)
		bd_close(origin->fd);
	free(origin->absolute);
	*origin = (struct bd_origin){ 0 };
}

const char *bd_origin_path(const struct bd_origin *origin, const char *top)
{
	struct stat now;

	if (!origin || !origin->absolute ||
	    (!stat(".", &now) && now.st_dev == origin->working.st_dev &&
	     now.st_ino == origin->working.st_ino))
		return top;
	return origin->absolute;
}
