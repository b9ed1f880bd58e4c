// SPDX-License-Identifier: MIT
/* The jobs that change names and attributes, the reader, and changing a sampler. */

#include <batchdev/calls.h>
#include <batchdev/reader.h>

#include "jobs.h"

#define COUNT 120
#define DIRECTORIES 6

static struct batchdev_pair pairs[COUNT];

static void check_no_errors(size_t count)
{
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(errors[i], 0);
}

/* Files in d, each paired with a name in one of several other directories. */
static void plan_pairs(void)
{
	static char names[COUNT][24];

	plan_files(COUNT);
	for (size_t i = 0; i < COUNT; i++) {
		const size_t directory = i / (COUNT / DIRECTORIES);

		snprintf(names[i], sizeof(names[i]), "to%zu", directory);
		mkdir(names[i], 0777);
		snprintf(names[i], sizeof(names[i]), "to%zu/%zu", directory, i);
		put(&files[i]);
		pairs[i] = (struct batchdev_pair){ paths[i], names[i] };
	}
}

CASE(link_chmod_utime_and_rename, ON_BACKENDS)
{
	static struct batchdev_mode modes[COUNT];
	static struct batchdev_times times[COUNT];
	const struct batchdev_options options = { .threads = 4 };
	const unsigned int no_replace = 1;

	plan_pairs();
	for (long i = 0; i < COUNT; i++) {
		modes[i] = (struct batchdev_mode){ pairs[i].destination, 0600 + i };
		times[i] = (struct batchdev_times){ pairs[i].destination, { { 1, 2 }, { i, 0 } } };
	}
	CHECK_EQ(batchdev_link_many(AT_FDCWD, AT_FDCWD, pairs, COUNT, 0, errors, &options), 0);
	check_no_errors(COUNT);
	CHECK_EQ(batchdev_chmod_many(AT_FDCWD, modes, COUNT, errors, &options), 0);
	check_no_errors(COUNT);
	CHECK_EQ(batchdev_utime_many(AT_FDCWD, times, COUNT, 0, errors, &options), 0);
	check_no_errors(COUNT);
	CHECK_EQ(batchdev_rename_many(AT_FDCWD, AT_FDCWD, pairs, COUNT, no_replace, errors,
				      &options),
		 0);
	for (long i = 0; i < COUNT; i++)
		CHECK_EQ(errors[i], i ? -ECANCELED : -EEXIST);
	CHECK_EQ(batchdev_rename_many(AT_FDCWD, AT_FDCWD, pairs, COUNT, no_replace, errors,
				      KEEP_GOING),
		 0);
	for (long i = 0; i < COUNT; i++) {
		struct stat status;

		CHECK_EQ(errors[i], -EEXIST);
		MUST(stat(paths[i], &status));
		CHECK_EQ(status.st_nlink, 2);
		CHECK_EQ(status.st_mode, S_IFREG | (0600 + i));
		CHECK_EQ(status.st_mtime, i);
	}
}

CASE(abandoned_or_refused_jobs_change_nothing, ONCE)
{
	volatile sig_atomic_t stop = 1;
	const struct batchdev_options options = { .interrupt = &stop, .threads = 4 };
	const char *deep = "a/b";

	plan_pairs();
	CHECK_EQ(batchdev_symlink_many(AT_FDCWD, pairs, COUNT, errors, &options), -ECANCELED);
	CHECK_EQ(errors[COUNT - 1], -ECANCELED);
	errors[0] = 0;
	CHECK_EQ(batchdev_mkdir_many(AT_FDCWD, &deep, 1, 0777, BATCHDEV_MKDIR_PARENTS, errors,
				     &options),
		 -ECANCELED);
	CHECK_EQ(errors[0], -ECANCELED);
	CHECK_EQ(batchdev_mkdir_many(AT_FDCWD, &deep, 1, 0777, 4, errors, NULL), -EINVAL);
	CHECK_EQ(batchdev_link_many(AT_FDCWD, AT_FDCWD, pairs, 1, 1, errors, NULL), -EINVAL);
	CHECK_EQ(batchdev_rename_many(AT_FDCWD, AT_FDCWD, pairs, 1, 8, errors, NULL), -EINVAL);
	pairs[1].source = NULL;
	CHECK_EQ(batchdev_symlink_many(AT_FDCWD, pairs, 2, errors, NULL), -EINVAL);
	pairs[1] = (struct batchdev_pair){ "a", NULL };
	CHECK_EQ(batchdev_rename_many(AT_FDCWD, AT_FDCWD, pairs, 2, 0, errors, NULL), -EINVAL);
	CHECK_EQ(OR_ERRNO(unlink(pairs[0].destination)), -ENOENT);
	CHECK_EQ(OR_ERRNO(rmdir("a")), -ENOENT);
}

static void take_files(struct batchdev_reader *reader, size_t count, uint64_t threads)
{
	const struct batchdev_options options = { .threads = threads };

	for (size_t i = 0; i < count; i++) {
		const void *data;
		ssize_t size;

		CHECK_EQ(batchdev_reader_next(reader, &data, &size, &options), 1);
		CHECK_EQ(size, files[i].size);
		CHECK(!memcmp(data, files[i].data, size));
	}
}

CASE(reader_gives_files_in_order_and_can_be_freed_early, ON_BACKENDS)
{
	const int descriptors = open_descriptors();

	plan_files(COUNT);
	files[7] = (struct batchdev_file){ paths[7], pattern(4 << 20), 4 << 20 };
	for (size_t i = 0; i < COUNT; i++)
		put(&files[i]);
	for (uint64_t threads = 1; threads <= 3; threads++) {
		struct batchdev_reader *reader;
		const void *data;
		ssize_t size;

		CHECK_EQ(batchdev_reader_new(&reader, AT_FDCWD, BATCHDEV_ANY_SIZE), 0);
		CHECK_EQ(batchdev_reader_add(reader, paths, COUNT + 1), -EINVAL);
		CHECK_EQ(batchdev_reader_add(reader, paths, 3), 0);
		CHECK_EQ(batchdev_reader_add(reader, paths + 3, COUNT - 3), 0);
		take_files(reader, COUNT, threads);
		CHECK_EQ(batchdev_reader_next(reader, &data, &size, NULL), 0);
		CHECK_EQ(batchdev_reader_add(reader, paths, COUNT), 0);
		take_files(reader, 2, threads);
		batchdev_reader_free(reader);
	}
	CHECK_EQ(open_descriptors(), descriptors);
}

CASE(sampler_gains_and_loses_paths, ONCE)
{
	const int descriptors = open_descriptors();
	struct batchdev_sampler *sampler;

	plan_pairs();
	CHECK_EQ(batchdev_sampler_new(&sampler, NULL, 0, NULL), 0);
	CHECK_EQ(batchdev_sampler_remove(sampler, paths[0]), -ENOENT);
	for (size_t i = 0; i < COUNT; i++) {
		CHECK_EQ(batchdev_sampler_add(sampler, "/proc/self/comm"), 0);
		CHECK_EQ(batchdev_sampler_add(sampler, paths[i]), 0);
	}
	CHECK_EQ(batchdev_sampler_sample(sampler, keep, &received, NULL), 0);
	CHECK_EQ(received.count, 2 * COUNT);
	for (size_t i = 0; i < COUNT; i++)
		CHECK_EQ(batchdev_sampler_remove(sampler, "/proc/self/comm"), 0);
	CHECK_EQ(batchdev_sampler_remove(sampler, "/proc/self/comm"), -ENOENT);
	received.count = 0;
	CHECK_EQ(batchdev_sampler_sample(sampler, keep, &received, NULL), 0);
	CHECK_EQ(received.count, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		check_received(i);
	CHECK_EQ(open_descriptors(), descriptors);
	batchdev_sampler_free(sampler);
}

CASE(typed_calls_copy_a_file, ON_BACKENDS)
{
	const struct batchdev_arg here = batchdev_int(AT_FDCWD), same = batchdev_int(-1);
	const struct timespec times[2] = { { 1, 0 }, { 2, 0 } };
	struct batchdev_batch *batch = batchdev_new();
	struct stat early, late;
	int64_t offset = 1;

	put(&(struct batchdev_file){ "old", "text", 4 });

	const struct batchdev_arg from = batchdev_ref(batchdev_open(batch, "old", O_RDONLY, 0));
	const struct batchdev_arg to =
		batchdev_ref(batchdev_open(batch, "new", O_WRONLY | O_CREAT, 0));

	batchdev_copy_file_range(batch, from, &offset, to, NULL, batchdev_int(9), 0);
	batchdev_fchmod(batch, to, batchdev_int(0604));
	batchdev_fchown(batch, to, batchdev_int(getuid()), same);
	batchdev_utimensat(batch, to, NULL, times, 0);
	batchdev_fstat(batch, to, &early);
	batchdev_close(batch, from);
	batchdev_close(batch, to);
	batchdev_linkat(batch, here, "new", here, "link", 0);
	batchdev_fchmodat(batch, here, "link", batchdev_int(0640));
	batchdev_fchownat(batch, here, "link", same, batchdev_int(getgid()), 0);
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	CHECK(batchdev_first_failure(batch) < 0);
	MUST(stat("new", &late));
	CHECK_EQ(early.st_mode, S_IFREG | 0604);
	CHECK_EQ(late.st_mode, S_IFREG | 0640);
	CHECK_EQ(late.st_mtime, 2);
	CHECK_EQ(offset, 4);
	check_on_disk(&(struct batchdev_file){ "link", "ext", 3 });
	batchdev_free(batch);
}
