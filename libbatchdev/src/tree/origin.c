// SPDX-License-Identifier: MIT

#include "origin.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/budget.h"
#include "engine/executor.h"

int bd_origin_pin(struct bd_origin *origin, const char *top)
{
	if (origin->fd != AT_FDCWD || top[0] == '/' || !top[0])
		return 0;

	const int fd = (int)bd_syscall3(SYS_openat, AT_FDCWD, (long)".", O_PATH | O_CLOEXEC);

	origin->owns_fd = fd >= 0 && bd_budget_keep(fd);
	if (origin->owns_fd) {
		origin->fd = fd;
		return 0;
	}
	stat(".", &origin->working);

	/* A directory that has been removed has no path, and "" leads nowhere. */
	char *working = getcwd(NULL, 0);

	if (!working)
		origin->absolute = strdup("");
	else if (asprintf(&origin->absolute, "%s/%s", working, top) < 0)
		origin->absolute = NULL;
	free(working);
	return origin->absolute ? 0 : -ENOMEM;
}

void bd_origin_destroy(struct bd_origin *origin)
{
	if (origin->owns_fd)
		bd_close(origin->fd);
	free(origin->absolute);
}

const char *bd_origin_path(const struct bd_origin *origin, const char *top)
{
	struct stat now;

	if (!origin->absolute || (!stat(".", &now) && now.st_dev == origin->working.st_dev &&
				  now.st_ino == origin->working.st_ino))
		return origin->name ? origin->name : top;
	return origin->absolute;
}
