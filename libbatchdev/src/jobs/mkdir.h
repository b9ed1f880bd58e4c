/* SPDX-License-Identifier: MIT */
#ifndef BD_JOBS_MKDIR_H
#define BD_JOBS_MKDIR_H

#include "engine/job.h"

/* batchdev_mkdir_many() with flags, where an item may take several calls. It uses one thread. */
int bd_make_directories(int dir_fd, const char *const *paths, size_t count, mode_t mode,
			unsigned int flags, int *errors, const struct batchdev_options *options);

#endif
