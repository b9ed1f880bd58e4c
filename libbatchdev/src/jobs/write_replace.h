/* SPDX-License-Identifier: MIT */
/* One atomic write. */
#ifndef BD_JOBS_WRITE_REPLACE_H
#define BD_JOBS_WRITE_REPLACE_H

#include <batchdev/jobs.h>

#include "replace/copier.h"

/* mode is for a file that is not there yet. With syncs, it is flushed before it is renamed. */
int bd_write_atomically(struct bd_copier *copier, int dir_fd, const struct batchdev_file *file,
			mode_t mode, bool syncs);

#endif
