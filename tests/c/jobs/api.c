// SPDX-License-Identifier: MIT
/* <batchdev/jobs.h> against plain calls. */

#include <sys/socket.h>
#include <sys/wait.h>

#include "jobs.h"

CASE(write_stat_read_and_unlink_over_many_chunks, ON_BACKENDS)
{
	static struct batchdev_stat stats[MOST_FILES];
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { .report = &report };
	const int descriptors = open_descriptors();

	plan_files(MOST_FILES);
	files[70].size = 100000;
	pattern(100070);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, MOST_FILES, 0666, 0, errors, &options), 0);
	CHECK_EQ(read_files(MOST_FILES, &options), 0);
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, MOST_FILES, 0, stats, &options), 0);
	for (size_t i = 0; i < MOST_FILES; i++) {
		struct stat direct;

		CHECK_EQ(errors[i], 0);
		MUST(stat(paths[i], &direct));
		CHECK_EQ(stats[i].error, 0);
		CHECK_EQ(stats[i].status.st_ino, direct.st_ino);
		CHECK_EQ(stats[i].status.st_size, direct.st_size);
		check_on_disk(&files[i]);
		check_received(i);
	}
	CHECK_EQ(batchdev_unlink_many(AT_FDCWD, paths, MOST_FILES, errors, &options), 0);
	MUST(rmdir("d"));
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, MOST_FILES, 0, stats, &options), 0);
	for (size_t i = 0; i < MOST_FILES; i++) {
		CHECK_EQ(errors[i], 0);
		CHECK_EQ(stats[i].error, -ENOENT);
		CHECK_EQ(stats[i].status.st_ino, 0);
	}
	CHECK_EQ(report.backend, case_backend);
	CHECK_EQ(open_descriptors(), descriptors);
}

CASE(atomic_write_in_several_pieces, ON_BACKENDS)
{
	const unsigned int flags = BATCHDEV_WRITE_ATOMIC | BATCHDEV_WRITE_FSYNC;

	plan_files(20);
	put(&files[3]);
	files[3] = (struct batchdev_file){ paths[3], pattern(PATTERN_SIZE), PATTERN_SIZE };
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 20, 0666, flags, errors, NULL), 0);
	for (size_t i = 0; i < 20; i++) {
		CHECK_EQ(errors[i], 0);
		check_on_disk(&files[i]);
		MUST(unlink(paths[i]));
	}
	MUST(rmdir("d"));
}

CASE(readlink_over_many_chunks, ON_BACKENDS)
{
	plan_files(300);
	for (size_t i = 1; i < 300; i++)
		MUST(symlink(paths[i - 1], paths[i]));
	CHECK_EQ(batchdev_readlink_many(AT_FDCWD, paths, 300, keep, &received, NULL), 0);
	CHECK_EQ(received.sizes[0], -ENOENT);
	for (size_t i = 1; i < 300; i++)
		CHECK_STREQ(received.data[i], paths[i - 1]);
}

CASE(send_to_a_peer_that_has_gone_raises_no_sigpipe, ON_BACKENDS)
{
	int live[2], gone[2];
	ssize_t sent[3];
	char found[8] = "";

	signal(SIGPIPE, SIG_DFL);
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, live));
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, gone));
	close(gone[1]);
	CHECK_EQ(batchdev_send_many((int[]){ gone[0], -1, live[0] }, 3, "news", 4, sent, NULL), 0);
	CHECK_EQ(sent[0], -EPIPE);
	CHECK_EQ(sent[1], -EBADF);
	CHECK_EQ(sent[2], 4);
	CHECK_EQ(read(live[1], found, sizeof(found) - 1), 4);
	CHECK_STREQ(found, "news");
}

static void check_sample_is_of_this_process(struct batchdev_sampler *sampler)
{
	received.count = 0;
	CHECK_EQ(batchdev_sampler_sample(sampler, keep, &received, NULL), 0);
	CHECK_EQ(received.count, 3);
	CHECK_EQ(atoi(received.data[0]), getpid());
	CHECK_EQ(received.sizes[1], -ENOENT);
	CHECK_STREQ(received.data[2], "Linux\n");
}

CASE(sampler_follows_a_fork, ON_BACKENDS)
{
	const char *const sampled[] = { "/proc/self/stat", "gone", "/proc/sys/kernel/ostype" };
	const int descriptors = open_descriptors();
	struct batchdev_sampler *sampler;
	int status;

	CHECK_EQ(batchdev_sampler_new(&sampler, sampled, 3, NULL), 0);
	check_sample_is_of_this_process(sampler);
	if (!MUST(fork())) {
		check_sample_is_of_this_process(sampler);
		_exit(0);
	}
	MUST(wait(&status));
	CHECK_EQ(status, 0);
	check_sample_is_of_this_process(sampler);
	batchdev_sampler_free(sampler);
	CHECK_EQ(open_descriptors(), descriptors);
}

static int sample_again(void *sampler, size_t index, const void *data, ssize_t size)
{
	(void)index, (void)data, (void)size;
	return batchdev_sampler_sample(sampler, keep, &received, NULL);
}

CASE(sampler_refuses_to_nest, ONCE)
{
	struct batchdev_sampler *sampler;

	CHECK_EQ(batchdev_sampler_new(&sampler, (const char *[]){ "/proc/version" }, 1, NULL), 0);
	CHECK_EQ(batchdev_sampler_sample(sampler, sample_again, sampler, NULL), -EBUSY);
	CHECK_EQ(batchdev_sampler_sample(sampler, keep, &received, NULL), 0);
	batchdev_sampler_free(sampler);
}

static int refuse(void *context, size_t index, const void *data, ssize_t size)
{
	(void)context, (void)data, (void)size;
	CHECK_EQ(index, 0);
	return 42;
}

CASE(receiver_ends_the_job, ON_BACKENDS)
{
	const char *const read[] = { "/dev/null", "/dev/zero", "/dev/null" };
	const int descriptors = open_descriptors();

	CHECK_EQ(batchdev_read_many(AT_FDCWD, read, 3, BATCHDEV_ANY_SIZE, refuse, NULL, NULL), 42);
	CHECK_EQ(batchdev_readlink_many(AT_FDCWD, read, 3, refuse, NULL, NULL), 42);
	CHECK_EQ(open_descriptors(), descriptors);
}

CASE(bad_arguments_have_no_effect, ONCE)
{
	struct batchdev_sampler *sampler;
	struct batchdev_stat stats[2];
	ssize_t sent;

	plan_files(1);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 2, 0666, 0, errors, NULL), -EINVAL);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 1, 0666, 4, errors, NULL), -EINVAL);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 1, 0666, 0, errors,
				     &(struct batchdev_options){ .threads = 2, .flags = 2 }),
		 -EINVAL);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 1, 0666, 0, NULL, NULL), -EINVAL);
	CHECK_EQ(OR_ERRNO(access(paths[0], F_OK)), -ENOENT);
	put(&files[0]);
	CHECK_EQ(batchdev_unlink_many(AT_FDCWD, paths, 2, errors, NULL), -EINVAL);
	MUST(access(paths[0], F_OK));
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, 2, 0, stats, NULL), -EINVAL);
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, 1, 1, stats, NULL), -EINVAL);
	CHECK_EQ(batchdev_read_many(AT_FDCWD, paths, 1, 0, NULL, NULL, NULL), -EINVAL);
	CHECK_EQ(batchdev_readlink_many(AT_FDCWD, NULL, 1, keep, NULL, NULL), -EINVAL);
	CHECK_EQ(batchdev_send_many((int[]){ -1 }, 1, NULL, 1, &sent, NULL), -EINVAL);
	CHECK_EQ(batchdev_sampler_new(&sampler, paths, 2, NULL), -EINVAL);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, NULL, 0, 0, 0, NULL, NULL), 0);
}
