/* SPDX-License-Identifier: MIT */
/* For cffi: <batchdev/reader.h> and jobs/reader.h. */

struct batchdev_reader;

int batchdev_reader_new(struct batchdev_reader **reader, int dir_fd, size_t max_size);
void batchdev_reader_free(struct batchdev_reader *reader);
int batchdev_reader_add(struct batchdev_reader *reader, void *paths, size_t count);
int bd_reader_fill(struct batchdev_reader *reader, const struct batchdev_options *options);
