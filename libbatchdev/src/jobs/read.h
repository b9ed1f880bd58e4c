/* SPDX-License-Identifier: MIT */
/* The jobs that read, for callers that would rather not copy a large file. */
#ifndef BD_JOBS_READ_H
#define BD_JOBS_READ_H

#include "engine/job.h"

/* The job with no paths and no end, as a stream wants it. It keeps both pointers. */
struct bd_job bd_read_job(const size_t *max_size, const struct bd_sink *sink);

int bd_read_files(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		  const struct bd_sink *sink, const struct batchdev_options *options);

int bd_sampler_sample(struct batchdev_sampler *sampler, const struct bd_sink *sink,
		      const struct batchdev_options *options);

#endif
