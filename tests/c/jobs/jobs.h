/* SPDX-License-Identifier: MIT */
/* Files to run jobs on, and a receiver that keeps what it is given. */
#ifndef JOBS_SUPPORT_H
#define JOBS_SUPPORT_H

#include <batchdev/jobs.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/check.h"

#define MOST_FILES 1100
#define PATTERN_SIZE ((8 << 20) + 100000) /* more than one call writes */

static const char *paths[MOST_FILES];
static struct batchdev_file files[MOST_FILES];
static int errors[MOST_FILES];

#define KEEP_GOING (&(struct batchdev_options){ .flags = BATCHDEV_KEEP_GOING })

static struct {
	size_t count;
	ssize_t sizes[MOST_FILES];
	char *data[MOST_FILES];
} received;

/* At least this many bytes in which a misplaced piece shows. */
static inline const char *pattern(size_t size)
{
	static char bytes[2 * PATTERN_SIZE];
	static size_t filled;

	CHECK_LE(size, PATTERN_SIZE);
	for (; filled < 251; filled++)
		bytes[filled] = (char)filled;
	for (; filled < size; filled *= 2)
		memcpy(bytes + filled, bytes, filled);
	return bytes;
}

/* Name count files in the new directory d, each with contents of its own. */
static inline void plan_files(size_t count)
{
	static char names[MOST_FILES][24];

	MUST(mkdir("d", 0777));
	for (size_t i = 0; i < count; i++) {
		snprintf(names[i], sizeof(names[i]), "d/%zu", i);
		paths[i] = names[i];
		files[i] = (struct batchdev_file){ names[i], pattern(2 * count) + i, i };
	}
}

static inline void put(const struct batchdev_file *file)
{
	const int fd = MUST(open(file->path, O_WRONLY | O_CREAT | O_TRUNC, 0666));

	CHECK_EQ(write(fd, file->data, file->size), file->size);
	close(fd);
}

static inline void check_on_disk(const struct batchdev_file *file)
{
	static char found[PATTERN_SIZE + 1];
	const int fd = MUST(open(file->path, O_RDONLY));

	CHECK_EQ(read(fd, found, file->size + 1), file->size);
	CHECK(!memcmp(found, file->data, file->size));
	close(fd);
}

static inline void check_errors(size_t count, int expected)
{
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(errors[i], expected);
}

static inline int keep(void *context, size_t index, const void *data, ssize_t size)
{
	CHECK(context == &received);
	CHECK_EQ(index, received.count++);
	CHECK_EQ(!data, size < 0);
	received.sizes[index] = size;
	free(received.data[index]);
	received.data[index] = data ? calloc(1, size + 1) : NULL;
	if (received.data[index])
		memcpy(received.data[index], data, size);
	return 0;
}

static inline int read_files(size_t count, const struct batchdev_options *options)
{
	received.count = 0;
	return batchdev_read_many(AT_FDCWD, paths, count, BATCHDEV_ANY_SIZE, keep, &received,
				  options);
}

static inline void check_received(size_t index)
{
	CHECK_EQ(received.sizes[index], files[index].size);
	CHECK(!memcmp(received.data[index], files[index].data, files[index].size));
}

/* Of the first 64. The device is opened first, so that it is in every count. */
static inline int open_descriptors(void)
{
	int count = 0;

	CHECK_GE(batchdev_probe(BATCHDEV_BACKEND_DEFAULT, NULL), 0);
	for (int fd = 0; fd < 64; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

#endif
