/* SPDX-License-Identifier: MIT */
/*
 * Handing a file's group, attributes, permissions and owner on to its replacement, a call at a
 * time. After no call is the replacement open to anyone that the old file was closed to.
 */
#ifndef BD_JOBS_WRITE_INHERIT_H
#define BD_JOBS_WRITE_INHERIT_H

#include <limits.h>

#include "engine/job.h"

/* The calls on attributes take no directory descriptor, so it is named through /proc. */
#define BD_THROUGH_PROC "/proc/thread-self/fd/"
#define BD_FULL_NAME_MAX (sizeof(BD_THROUGH_PROC "-2147483648/") + PATH_MAX)

/* What the path is called from the current directory: the path itself, or else the buffer. */
const char *bd_full_name(char buffer[BD_FULL_NAME_MAX], int dir_fd, const char *path);

/* fd is a new file that only its owner can open. Returns the item's error. */
int bd_inherit(struct bd_chunk *chunk, int fd, struct bd_place place, const struct stat *old);

#endif
