// SPDX-License-Identifier: MIT
/* Every job under a seccomp filter, which is how a container runs it. */

#include <sys/socket.h>

#include "jobs.h"
#include "support/filter.h"
#include "support/running.h"
#include "trees/trees.h"

#define FILES 40

static struct batchdev_stat stats[FILES];

/* The device is opened first, as it would be in a program that confines itself later. */
static void refuse(long nr)
{
	open_descriptors();
	filter_call(nr, REFUSE);
}

static void write_files(unsigned int flags, int expected)
{
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, FILES, 0666, flags, errors, KEEP_GOING), 0);
	check_errors(FILES, expected);
}

static void check_sends(ssize_t expected)
{
	int sockets[FILES], pair[2];
	ssize_t sent[FILES];
	char taken[FILES + 1];

	MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
	for (size_t i = 0; i < FILES; i++)
		sockets[i] = pair[0];
	CHECK_EQ(batchdev_send_many(sockets, FILES, "x", 1, sent, NULL), 0);
	for (size_t i = 0; i < FILES; i++)
		CHECK_EQ(sent[i], expected);
	CHECK_EQ(OR_ERRNO(read(pair[1], taken, sizeof(taken))), expected < 0 ? -EAGAIN : FILES);
}

static void read_links(void)
{
	for (size_t i = 0; i < FILES; i++)
		MUST(symlink("target", paths[i]));
	received.count = 0;
	CHECK_EQ(batchdev_readlink_many(AT_FDCWD, paths, FILES, keep, &received, NULL), 0);
}

CASE(allowed_calls_work, ON_BACKENDS)
{
	struct batchdev_report report = { 0 };

	plan_files(FILES);
	refuse(SYS_reboot);
	for (unsigned int flags = 0; flags <= (BATCHDEV_WRITE_ATOMIC | BATCHDEV_WRITE_FSYNC);
	     flags++)
		write_files(flags, 0);
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, FILES, 0, stats, NULL), 0);
	CHECK_EQ(read_files(FILES, &(struct batchdev_options){ .report = &report }), 0);
	CHECK_EQ(report.backend, case_backend);
	expect_driver_calls(FILES);
	for (size_t i = 0; i < FILES; i++) {
		check_on_disk(&files[i]);
		check_received(i);
		CHECK_EQ(stats[i].status.st_size, files[i].size);
	}
	CHECK_EQ(batchdev_unlink_many(AT_FDCWD, paths, FILES, errors, NULL), 0);
	check_errors(FILES, 0);
	read_links();
	CHECK_STREQ(received.data[FILES - 1], "target");
	check_sends(1);
	make_deep_tree("top", 10);
	check_all_jobs("top", 30);
}

CASE(sampler_works, ON_BACKENDS)
{
	struct batchdev_sampler *sampler;

	for (size_t i = 0; i < FILES; i++)
		paths[i] = "/proc/sys/kernel/ostype";
	CHECK_EQ(batchdev_sampler_new(&sampler, paths, FILES, NULL), 0);
	refuse(SYS_reboot);
	CHECK_EQ(batchdev_sampler_sample(sampler, keep, &received, NULL), 0);
	for (size_t i = 0; i < FILES; i++)
		CHECK_STREQ(received.data[i], "Linux\n");
	batchdev_sampler_free(sampler);
}

CASE(refused_calls_are_the_items_errors, ON_BACKENDS)
{
	plan_files(FILES);
	refuse(SYS_readlinkat);
	read_links();
	for (size_t i = 0; i < FILES; i++) {
		CHECK_EQ(received.sizes[i], -REFUSAL);
		MUST(unlink(paths[i]));
	}
	refuse(SYS_sendto);
	check_sends(-REFUSAL);

	refuse(SYS_renameat2);
	write_files(BATCHDEV_WRITE_ATOMIC, -REFUSAL);
	CHECK_EQ(count_by_walk("d", 0), 0);
	refuse(SYS_fsync);
	write_files(BATCHDEV_WRITE_FSYNC, -REFUSAL);

	refuse(SYS_unlinkat);
	CHECK_EQ(batchdev_unlink_many(AT_FDCWD, paths, FILES, errors, NULL), 0);
	check_errors(FILES, -REFUSAL);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "d", NULL, NULL, NULL, NULL), -REFUSAL);
	CHECK_EQ(count_by_walk("d", 0), FILES);

	refuse(SYS_newfstatat);
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, FILES, 0, stats, NULL), 0);
	refuse(SYS_openat);
	CHECK_EQ(read_files(FILES, NULL), 0);
	for (size_t i = 0; i < FILES; i++) {
		CHECK_EQ(stats[i].error, -REFUSAL);
		CHECK_EQ(received.sizes[i], -REFUSAL);
	}
}
