/* SPDX-License-Identifier: MIT */
/* Where the path of a job's top starts. */
#ifndef BD_TREE_ORIGIN_H
#define BD_TREE_ORIGIN_H

#include <stdbool.h>
#include <sys/stat.h>

struct bd_origin {
	int fd;
	bool owns_fd;
	/* Optional: the top's name in that directory, if that is not its whole path. */
	const char *name;
	/* If no descriptor was spare: the top's absolute path, and what "." was. */
	char *absolute;
	struct stat working;
};

/* For a job that is made now and may run after a chdir(). Returns 0 or -ENOMEM. */
int bd_origin_pin(struct bd_origin *origin, const char *top);
void bd_origin_destroy(struct bd_origin *origin);

/* The path by which origin->fd leads to the top now. */
const char *bd_origin_path(const struct bd_origin *origin, const char *top);

#endif
