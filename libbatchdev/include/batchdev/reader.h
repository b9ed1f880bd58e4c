/* SPDX-License-Identifier: MIT */
/*
 * Reading a stream of files. Add paths as they become known, and take their contents in that
 * order. Meanwhile threads read ahead, until about 3 MiB each or one larger file is waiting.
 * A reader is for one thread at a time.
 */
#ifndef BATCHDEV_READER_H
#define BATCHDEV_READER_H

#include <batchdev/jobs.h>

BATCHDEV_BEGIN_DECLS

struct batchdev_reader;

/*
 * The arguments are as for batchdev_read_many(). The reader holds a descriptor of its own for the
 * directory, so relative paths keep their meaning after chdir() or close(dir_fd).
 */
int batchdev_reader_new(struct batchdev_reader **reader, int dir_fd, size_t max_size);

/* Stops its threads, even one that is blocked in a call, and closes what they had open. */
void batchdev_reader_free(struct batchdev_reader *reader);

/* The paths are copied. Adding hundreds at a time is cheaper than adding one. */
int batchdev_reader_add(struct batchdev_reader *reader, const char *const *paths, size_t count);

/*
 * Returns 1 and the next file: *size bytes at *data, good until the next call of this function,
 * or NULL and a negative errno. Returns 0 once every path added so far has been given.
 *
 * A negative errno ends the reader: one of batchdev_read_many(), or -ECHILD in a child of fork
 * if a thread had started. The first options to give a file set the backend and the threads,
 * whose default is BATCHDEV_THREADS_AUTO. With one thread, nothing is read ahead.
 */
int batchdev_reader_next(struct batchdev_reader *reader, const void **data, ssize_t *size,
			 const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
