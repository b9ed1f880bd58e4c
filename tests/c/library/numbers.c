// SPDX-License-Identifier: MIT
/* The program owns the descriptor table: it may close what the library holds, or need every number.
 */

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "library.h"
#include "support/process.h"
#include "support/running.h"

/* Beyond the library's descriptor of the device. */
#define NUMBERS 300
#define FIRST_NUMBER 3
#define TEXT "the program's own"

static void close_all(void)
{
	for (int fd = FIRST_NUMBER; fd < NUMBERS; fd++)
		close(fd);
}

/* Every number comes to share one open file, so that any read or write moves its offset. */
static void reuse_all(void)
{
	MUST(creat("file", 0600));
	write_text("file", TEXT);
	close_all();
	CHECK_EQ(open("file", O_RDWR), FIRST_NUMBER);
	for (int fd = FIRST_NUMBER + 1; fd < NUMBERS; fd++)
		MUST(dup2(FIRST_NUMBER, fd));
}

static void check_all_untouched(void)
{
	for (int fd = FIRST_NUMBER; fd < NUMBERS; fd++)
		CHECK_EQ(lseek(fd, 0, SEEK_CUR), 0);
	CHECK_STREQ(read_text("file"), TEXT);
}

CASE(runs_leave_reused_numbers_alone, ON_BACKENDS | ON_WORKERS)
{
	BATCH(batch);

	add_getpids(batch, 10);
	run_batch(batch);
	reuse_all();
	run_batch(batch);
	check_getpids(batch);
	check_all_untouched();
	expect_success(SPAWN(run_getpids(batch); check_all_untouched()));
}

static void queue_and_await(struct batchdev_ring *ring, struct batchdev_batch *batch)
{
	CHECK_EQ(batchdev_ring_queue(ring, batch, 0), 0);
	CHECK_EQ(await_completion(ring, 0), 0);
}

CASE(a_worker_leaves_reused_numbers_alone, ON_BACKENDS)
{
	const struct timespec pause = { .tv_nsec = 20000000 };
	struct batchdev_ring *ring = new_ring_with_worker(100);
	BATCH(batch);

	/* Long enough for the wait to sleep, and so to need waking. */
	BATCHDEV_SYSCALL(batch, SYS_nanosleep, PTR(&pause));
	queue_and_await(ring, batch);
	reuse_all();
	queue_and_await(ring, batch);
	expect_success(SPAWN(batchdev_ring_free(ring); check_all_untouched()));
	batchdev_ring_free(ring);
	check_all_untouched();
}

CASE(a_watched_worker_leaves_reused_numbers_alone, ON_BACKENDS)
{
	struct batchdev_ring *ring = new_ring_with_worker(100);
	struct batchdev_completion completion;
	BATCH(batch);

	add_getpids(batch, 10);
	CHECK_GE(batchdev_ring_fd(ring), 0);
	reuse_all();
	queue_and_await(ring, batch);
	CHECK_EQ(batchdev_ring_reap(ring, &completion), 0);
	expect_success(SPAWN(batchdev_ring_free(ring); check_all_untouched()));
	batchdev_ring_free(ring);
	check_all_untouched();
}

CASE(a_lost_eventfd_is_told_from_another_rings_and_made_anew, ON_BACKENDS)
{
	struct batchdev_ring *first = new_ring_with_worker(100);
	struct batchdev_ring *second = new_ring_with_worker(100);
	const int lost = batchdev_ring_fd(first);
	BATCH(batch);

	MUST(close(lost));
	CHECK_EQ(batchdev_ring_fd(second), lost);

	struct pollfd events[] = { { .fd = batchdev_ring_fd(first), .events = POLLIN },
				   { .fd = lost, .events = POLLIN } };

	add_getpids(batch, 10);
	CHECK_EQ(batchdev_ring_queue(first, batch, 0), 0);
	CHECK_EQ(poll(events, 2, PATIENCE_MS), 1);
	CHECK_EQ(events[0].revents, POLLIN);
	batchdev_ring_free(first);
	CHECK(!is_open(events[0].fd) && is_open(lost));
	batchdev_ring_free(second);
	CHECK(!is_open(lost));
}

CASE(a_child_keeps_the_programs_own_device_at_that_number, ON_PATHS)
{
	struct batchdev_info info = { 0 };
	BATCH(batch);

	add_getpids(batch, 10);
	run_getpids(batch);

	const int number = fdinfo_find_device();
	const int own = MUST(open("/dev/batch", O_RDWR));

	MUST(ioctl(own, BATCHDEV_IOC_BIND, &info));
	MUST(dup2(own, number));
	expect_success(SPAWN(run_getpids(batch); CHECK(fdinfo_find_device() > number)));
}

static void leave_free(int count)
{
	const struct rlimit limit = { 32, 32 };
	int last = -1;

	MUST(setrlimit(RLIMIT_NOFILE, &limit));
	for (int fd; (fd = dup(1)) >= 0;)
		last = fd;
	while (count--)
		MUST(close(last--));
}

static void open_with_one_free(void)
{
	BATCH(batch);

	leave_free(1);
	for (int item = 0; item < 10; item++)
		batchdev_close(batch, REF(batchdev_open(batch, "/dev/null", O_RDONLY, 0)));
	batchdev_probe(BATCHDEV_BACKEND_DEFAULT, NULL);
	run_batch(batch);
	CHECK_EQ(batchdev_first_failure(batch), -ENOENT);
	CHECK_EQ(batchdev_get_result(batch, 18), 31);
}

CASE(one_free_descriptor_is_enough, ON_BACKENDS | ON_WORKERS)
{
	open_with_one_free();
}

CASE(one_free_descriptor_is_enough_on_auto, ONCE_IN_GUEST)
{
	open_with_one_free();
}

CASE(the_device_is_opened_once_there_is_room, ON_PATHS)
{
	BATCH(batch);

	leave_free(1);
	add_getpids(batch, 10);
	CHECK_EQ(run_batch(batch).reason, BATCHDEV_REASON_DEVICE_ERROR);
	check_getpids(batch);
	close_all();
	CHECK_EQ(run_batch(batch).backend, case_backend);
	expect_driver_calls(10);
}
