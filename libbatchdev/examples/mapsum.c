// SPDX-License-Identifier: MIT
/*
 * mapsum FILE...
 *
 * Print the sum of each file's bytes. One batch maps many files, although no size
 * is known when it is built: each mmap takes its length from the fstat before it.
 */

#include <batchdev.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define FILES_PER_BATCH 256

struct file {
	const char *path;
	struct stat status;
	int open, stat, map;
};

static void add_mapping(struct batchdev_batch *batch, struct file *file)
{
	const int done = batchdev_label(batch);

	/* A FIFO would wait for a writer. */
	file->open = batchdev_open(batch, file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0);

	const struct batchdev_arg fd = batchdev_ref(file->open);

	file->stat = batchdev_fstat(batch, fd, &file->status);
	batchdev_jump(batch, file->stat, BATCHDEV_ON_FAILED, done);

	const int size = batchdev_load(batch, batchdev_ptr(&file->status.st_size), sizeof(off_t));

	/* An empty file can't be mapped. */
	batchdev_jump(batch, size, BATCHDEV_ON_ZERO, done);
	file->map = batchdev_mmap(batch, batchdev_int(0), batchdev_ref(size), PROT_READ,
				  MAP_PRIVATE, fd, batchdev_int(0));
	batchdev_place(batch, done);
	batchdev_close(batch, fd);
}

static bool print_sum(const struct batchdev_batch *batch, const struct file *file,
		      struct batchdev_batch *unmapping)
{
	const int steps[] = { file->open, file->stat, file->map };
	uint64_t sum = 0;

	for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++) {
		if (batchdev_get_status(batch, steps[i]) == BATCHDEV_STATUS_FAILED) {
			warnx("%s: %s", file->path,
			      strerror(-batchdev_get_result(batch, steps[i])));
			return false;
		}
	}
	if (file->status.st_size) {
		const unsigned char *bytes = (void *)batchdev_get_result(batch, file->map);

		for (off_t i = 0; i < file->status.st_size; i++)
			sum += bytes[i];
		batchdev_munmap(unmapping, batchdev_ptr(bytes), batchdev_int(file->status.st_size));
	}
	printf("%" PRIu64 "\t%s\n", sum, file->path);
	return true;
}

static void run(struct batchdev_batch *batch)
{
	const int error = batchdev_run(batch, NULL);

	if (error)
		errx(2, "can't run the batch: %s", strerror(-error));
}

int main(int argc, char **argv)
{
	static struct file files[FILES_PER_BATCH];
	struct batchdev_batch *mapping = batchdev_new(), *unmapping = batchdev_new();
	bool all_summed = true;

	if (argc < 2)
		errx(2, "usage: mapsum FILE...");
	if (!mapping || !unmapping)
		errx(2, "out of memory");
	for (char **path = argv + 1; *path;) {
		size_t count = 0;

		for (; *path && count < FILES_PER_BATCH; count++) {
			files[count].path = *path++;
			add_mapping(mapping, &files[count]);
		}
		run(mapping);
		for (size_t i = 0; i < count; i++)
			all_summed &= print_sum(mapping, &files[i], unmapping);
		run(unmapping);
		batchdev_clear(mapping);
		batchdev_clear(unmapping);
	}
	batchdev_free(mapping);
	batchdev_free(unmapping);
	return !all_summed;
}
