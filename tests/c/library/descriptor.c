// SPDX-License-Identifier: MIT
/* The library's one descriptor: threads, fork, and an application that closes it. */

#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "library.h"

static int count_devices(void)
{
	struct stat device, status;
	int count = 0;

	MUST(stat("/dev/batch", &device));
	for (int fd = 0; fd < 300; fd++)
		count += !fstat(fd, &status) && status.st_rdev == device.st_rdev;
	return count;
}

static void *run_gettids(void *barrier)
{
	BATCH(batch);

	for (int op = 0; op < 10; op++)
		batchdev_syscall(batch, SYS_gettid, NULL, 0);
	pthread_barrier_wait(barrier);
	for (int run = 0; run < 100; run++) {
		CHECK_EQ(batchdev_run(batch, NULL), 0);
		CHECK_EQ(batchdev_get_result(batch, 9), gettid());
	}
	return NULL;
}

CASE(threads_that_start_together_share_one_descriptor, ON_PATHS)
{
	pthread_t threads[16];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, COUNT_OF(threads));
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, run_gettids, &barrier), 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	CHECK_EQ(count_devices(), 1);
	CHECK_EQ(fdinfo_of_library().calls, COUNT_OF(threads) * 100 * 10);
}

CASE(a_child_keeps_the_results_and_opens_its_own, ON_PATHS)
{
	int status;
	BATCH(batch);

	add_getpids(batch, 10);
	run_getpids(batch);
	if (!MUST(fork())) {
		CHECK_EQ(batchdev_get_result(batch, 9), getppid());
		run_getpids(batch);
		CHECK_EQ(count_devices(), 1);
		CHECK_EQ(fdinfo_of_library().calls, 10);
		_exit(0);
	}
	MUST(wait(&status));
	CHECK_EQ(status, 0);
	run_getpids(batch);
	CHECK_EQ(fdinfo_of_library().calls, 20);
}

CASE(a_file_that_takes_the_number_is_left_alone, ON_PATHS)
{
	const int file = MUST(open("file", O_RDWR | O_CREAT, 0600));
	BATCH(batch);

	add_getpids(batch, 10);
	run_getpids(batch);

	const int number = MUST(dup2(file, fdinfo_find_device()));

	run_getpids(batch);
	CHECK_EQ(lseek(number, 0, SEEK_END), 0);
	CHECK_EQ(fdinfo_of_library().calls, 10);
}

CASE(a_batch_that_closes_the_descriptor_is_finished, ON_PATHS)
{
	BATCH(batch);

	CHECK_EQ(batchdev_probe(BATCHDEV_BACKEND_DEFAULT, NULL), case_backend);
	batchdev_close(batch, INT(fdinfo_find_device()));
	add_getpids(batch, 5000);
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	CHECK_EQ(batchdev_get_result(batch, 0), 0);
	CHECK_EQ(batchdev_get_result(batch, 5000), getpid());
	CHECK_EQ(fdinfo_of_library().calls, 5001 - 1024);
}

CASE(a_rerun_does_not_use_a_ring_that_was_dropped, ONCE_IN_GUEST)
{
	BATCH(first);
	BATCH(second);

	add_getpids(first, 10);
	add_getpids(second, 10);
	run_getpids(first);
	run_getpids(second);
	MUST(close(fdinfo_find_device()));
	run_getpids(first);
	MUST(close(fdinfo_find_device()));
	MUST(chroot("."));
	run_getpids(first);
	run_getpids(second);
}
