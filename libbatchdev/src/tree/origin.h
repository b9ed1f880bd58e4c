/* SPDX-License-Identifier: MIT */
/* Where a relative top starts, for a job that is made now and run after any chdir(). */
#ifndef BD_TREE_ORIGIN_H
#define BD_TREE_ORIGIN_H

#include <stdbool.h>
#include <sys/stat.h>

struct bd_origin {
	int fd;
	bool owns_fd;
	/* If no descriptor was spare: the top's absolute path, and what "." was. */
	char *absolute;
	struct stat working;
};

/* Returns 0 or -ENOMEM. Destroy it in either case. */
int bd_origin_init(struct bd_origin *origin, int dir_fd, const char *top);
void bd_origin_destroy(struct bd_origin *origin);

/* The path by which origin->fd leads to the top now. origin may be NULL. */
const char *bd_origin_path(const struct bd_origin *origin, const char *top);

#endif
