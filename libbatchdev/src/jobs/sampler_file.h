/* SPDX-License-Identifier: MIT */
/* A spare descriptor that a sampler keeps from one sample to the next. */
#ifndef BD_JOBS_SAMPLER_FILE_H
#define BD_JOBS_SAMPLER_FILE_H

#include <stdint.h>

struct bd_kept_file {
	/* -1 if there is none. */
	int fd;
	uint64_t device, inode;
};

/* Returns 0 or a negative errno, which is -EMFILE if no descriptor is spare. */
int bd_kept_file_open(struct bd_kept_file *file, const char *path);

/*
 * Closes the number only if it is still that file. A child may have reused it, and fork()
 * copies descriptors and memory at different moments while other threads run on.
 */
void bd_kept_file_close(struct bd_kept_file *file);

#endif
