/* SPDX-License-Identifier: MIT */
/* The directory that holds a file. */
#ifndef BD_JOBS_PARENT_H
#define BD_JOBS_PARENT_H

#include <limits.h>
#include <string.h>

#include "job.h"

/* Up to and including the last slash. */
static inline size_t bd_parent_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 - path : 0;
}

/* A name beside path, whose length does not depend on the file's own. False if it can't fit. */
bool bd_parent_name_temporary(char name[PATH_MAX], const char *path, uint64_t number);

/*
 * Flush the directory of each file whose error is 0, once for neighbours that share
 * it, and make the outcome that file's error. Returns as bd_job_run().
 */
int bd_parent_sync(struct batchdev_batch *batch, int dir_fd, const struct batchdev_file *files,
		   size_t count, int *errors, const struct batchdev_options *options);

#endif
