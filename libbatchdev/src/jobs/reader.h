/* SPDX-License-Identifier: MIT */
/* The two halves of batchdev_reader_next(), for a caller that holds a lock during the second. */
#ifndef BD_JOBS_READER_H
#define BD_JOBS_READER_H

#include <batchdev/reader.h>
#include <stdbool.h>

/* Wait until a file is likely to be ready. Returns as batchdev_reader_next(). */
int bd_reader_fill(struct batchdev_reader *reader, const struct batchdev_options *options);

/* False if no file is ready. It never waits for one. */
bool bd_reader_take(struct batchdev_reader *reader, const void **data, ssize_t *size);

#endif
