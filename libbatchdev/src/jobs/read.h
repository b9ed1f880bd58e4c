/* SPDX-License-Identifier: MIT */
/* The jobs that read, for callers that would rather not copy a large file. */
#ifndef BD_JOBS_READ_H
#define BD_JOBS_READ_H

#include <batchdev/reader.h>

#include "engine/job.h"

/* The job with no paths and no end, as a stream wants it. It keeps both pointers. */
struct bd_job bd_read_job(const size_t *max_size, const struct bd_sink *sink);

int bd_read_files(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		  const struct bd_sink *sink, const struct batchdev_options *options);

int bd_sampler_sample(struct batchdev_sampler *sampler, const struct bd_sink *sink,
		      const struct batchdev_options *options);

/*
 * The two halves of batchdev_reader_next(), for a caller that holds a lock during the second.
 * The first waits until a file is likely to be ready, and returns as the whole does. The second
 * never waits, and is false if none is.
 */
int bd_reader_fill(struct batchdev_reader *reader, const struct batchdev_options *options);
bool bd_reader_take(struct batchdev_reader *reader, const void **data, ssize_t *size);

#endif
