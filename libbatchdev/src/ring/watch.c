// SPDX-License-Identifier: MIT

#include "watch.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/syscall.h"

/*
 * All eventfds are one inode, so fstat can't tell ours from one that has taken its
 * number. Its owner can: that does nothing for an eventfd, and a worker's ID is the
 * ring's alone.
 */
static void mark(struct batchdev_ring *ring, int event_fd, pid_t thread)
{
	const struct f_owner_ex owner = { F_OWNER_TID, thread };
	const bool marked = thread && !bd_syscall3(SYS_fcntl, event_fd, F_SETOWN_EX, (long)&owner);

	__atomic_store_n(&ring->event_mark, marked ? thread : 0, __ATOMIC_SEQ_CST);
}

/* The ring's eventfd, or -1 if it has none or the program has closed it. */
static int own_event_fd(const struct batchdev_ring *ring)
{
	const int event_fd = __atomic_load_n(&ring->event_fd, __ATOMIC_SEQ_CST);
	const pid_t thread = __atomic_load_n(&ring->event_mark, __ATOMIC_SEQ_CST);
	struct f_owner_ex owner = { 0 };

	if (event_fd < 0 || !thread)
		return event_fd;

	const long error = bd_syscall3(SYS_fcntl, event_fd, F_GETOWN_EX, (long)&owner);

	/* Only a filter gives another error, and it must not silence the ring. */
	if (error)
		return error == -EBADF ? -1 : event_fd;
	return owner.type == F_OWNER_TID && owner.pid == thread ? event_fd : -1;
}

static void raise_event(int event_fd)
{
	const uint64_t one = 1;

	bd_syscall3(SYS_write, event_fd, (long)&one, sizeof(one));
}

/* A waiter attends and then looks at the tail, so one side sees the other. */
void bd_watch_announce(struct batchdev_ring *ring)
{
	const uint32_t tail = *ring->mapping->cq_tail;

	if (tail == ring->announced_tail)
		return;
	ring->announced_tail = tail;
	if (!bd_ring_is_attended(ring))
		return;

	const int event_fd = own_event_fd(ring);

	if (event_fd >= 0)
		raise_event(event_fd);
	if (__atomic_load_n(&ring->waiting, __ATOMIC_SEQ_CST))
		bd_syscall3(SYS_futex, (long)ring->mapping->cq_tail, FUTEX_WAKE_PRIVATE, 1);
}

void bd_watch_reset(struct batchdev_ring *ring)
{
	const int event_fd = own_event_fd(ring);
	uint64_t count;

	if (event_fd < 0)
		return;
	bd_syscall3(SYS_read, event_fd, (long)&count, sizeof(count));
	/* One that came meanwhile must not be lost with the old ones. */
	if (bd_ring_has_completion(ring))
		raise_event(event_fd);
}

void bd_watch_hand_over(struct batchdev_ring *ring)
{
	const int event_fd = own_event_fd(ring);

	if (event_fd >= 0 && ring->event_mark)
		mark(ring, event_fd, gettid());
}

void bd_watch_close(struct batchdev_ring *ring)
{
	bd_close(own_event_fd(ring));
}

int batchdev_ring_fd(struct batchdev_ring *ring)
{
	if (bd_ring_is_inherited(ring))
		return -ECHILD;
	if (own_event_fd(ring) >= 0)
		return ring->event_fd;

	const int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (event_fd < 0)
		return -errno;
	mark(ring, event_fd, ring->worker_id);
	if (__atomic_exchange_n(&ring->event_fd, event_fd, __ATOMIC_SEQ_CST) < 0)
		bd_ring_attend(ring, 1);
	bd_watch_reset(ring);
	return event_fd;
}

static int sleep_until_completion(const struct batchdev_ring *ring, int timeout_ms)
{
	/* With no deadline at all, SA_RESTART would keep a signal from ending the wait. */
	const struct timespec deadline = bd_clock_timespec(
		timeout_ms < 0 ? INT64_MAX : bd_clock_now() + timeout_ms * BD_MILLISECOND);

	while (!bd_ring_has_completion(ring)) {
		const long error = bd_syscall6(SYS_futex, (long)ring->mapping->cq_tail,
					       FUTEX_WAIT_BITSET_PRIVATE, *ring->mapping->cq_head,
					       (long)&deadline, 0, FUTEX_BITSET_MATCH_ANY);

		if (error && error != -EAGAIN)
			return (int)error;
	}
	return 0;
}

int bd_watch_wait(struct batchdev_ring *ring, int timeout_ms)
{
	__atomic_store_n(&ring->waiting, true, __ATOMIC_SEQ_CST);
	bd_ring_attend(ring, 1);

	const int error = sleep_until_completion(ring, timeout_ms);

	bd_ring_attend(ring, -1);
	__atomic_store_n(&ring->waiting, false, __ATOMIC_RELAXED);
	return error;
}
