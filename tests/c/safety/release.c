// SPDX-License-Identifier: MIT
/* What an op releases is gone before the next op, though the kernel defers that to user return. */

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

static int open_lock_file(void)
{
	return MUST(open("lock", O_RDWR | O_CREAT, 0600));
}

/* Its lock lasts until the last reference to the open file is dropped. */
static int open_locked(void)
{
	const int fd = open_lock_file();

	MUST(flock(fd, LOCK_EX));
	return fd;
}

static void expect_release_by(long nr, const long *args)
{
	struct batchdev_batch *batch = batchdev_new();
	const int other = open_lock_file();
	const int before = ADD_CALL(batch, SYS_flock, other, LOCK_EX | LOCK_NB);
	const int release = add_call(batch, nr, args);
	const int after = ADD_CALL(batch, SYS_flock, other, LOCK_EX | LOCK_NB);

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, before), -EWOULDBLOCK);
	CHECK_GE(batchdev_get_result(batch, release), 0);
	CHECK_EQ(batchdev_get_result(batch, after), 0);
	expect_driver_calls(3);
}

CASE(close_releases_at_once, ON_BACKENDS | ON_RING_WORKER)
{
	expect_release_by(SYS_close, (long[6]){ open_locked() });
}

CASE(dup3_releases_at_once, ON_BACKENDS | ON_RING_WORKER)
{
	expect_release_by(SYS_dup3, (long[6]){ STDIN_FILENO, open_locked() });
}

CASE(close_range_releases_at_once, ON_BACKENDS | ON_RING_WORKER)
{
	const int fd = open_locked();

	expect_release_by(SYS_close_range, (long[6]){ fd, fd });
}

CASE(munmap_releases_at_once, ON_BACKENDS | ON_RING_WORKER)
{
	const int fd = open_locked();
	const void *mapping = MUST(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));

	close(fd);
	expect_release_by(SYS_munmap, (long[6]){ (long)mapping, 1 });
}

/* A socket whose release blocks until its listener is closed, as it has data to deliver. */
static int new_lingering_socket(int listener)
{
	static const char data[65536];
	const struct linger linger = { .l_onoff = 1, .l_linger = 3600 };
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	const int sender = MUST(socket(AF_INET, SOCK_STREAM, 0));

	MUST(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){ 1 }, sizeof(int)));
	MUST(bind(listener, (struct sockaddr *)&address, size));
	MUST(listen(listener, 1));
	MUST(getsockname(listener, (struct sockaddr *)&address, &size));
	MUST(connect(sender, (struct sockaddr *)&address, size));
	MUST(setsockopt(sender, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	while (send(sender, data, sizeof(data), MSG_DONTWAIT) > 0)
		continue;
	return sender;
}

static volatile pid_t submitter;

static void *submit(void *batch)
{
	submitter = gettid();
	CHECK_EQ(raw_run(batch), 0);
	return NULL;
}

/* Another thread may act on a completion while the submitter is still in the kernel. */
CASE(release_comes_before_the_completion, ON_RING)
{
	const int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
	struct raw_batch batch;

	raw_batch_init(&batch, raw_open(), case_backend, 1);
	RAW_ADD(&batch, SYS_dup3, STDIN_FILENO, new_lingering_socket(listener));

	const pthread_t thread = start_thread(submit, &batch);

	await_asleep(&submitter);
	CHECK_EQ(*batch.ring.cq_tail, 0);
	close(listener);
	join_thread(thread);
	CHECK_EQ(*batch.ring.cq_tail, 1);
}
