// SPDX-License-Identifier: MIT
/* Waiting for a ring's completions, through an eventfd. */

#include <poll.h>
#include <sys/eventfd.h>

#include "queue.h"

static void raise_event(const struct batchdev_ring *ring)
{
	const uint64_t one = 1;

	bd_syscall3(SYS_write, ring->event_fd, (long)&one, sizeof(one));
}

int bd_watch_open(struct batchdev_ring *ring)
{
	if (ring->event_fd < 0)
		ring->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return ring->event_fd < 0 ? -errno : 0;
}

/* A waiter attends and then looks at the tail, so one side sees the other. */
void bd_watch_announce(struct batchdev_ring *ring)
{
	const uint32_t tail = *ring->mapping->cq_tail;

	if (tail == ring->announced_tail || ring->event_fd < 0)
		return;
	ring->announced_tail = tail;
	if (bd_queue_is_attended(ring))
		raise_event(ring);
}

void bd_watch_reset(struct batchdev_ring *ring)
{
	uint64_t count;

	bd_syscall3(SYS_read, ring->event_fd, (long)&count, sizeof(count));
	/* One that came meanwhile must not be lost with the old ones. */
	if (ring->watched && bd_queue_has_completion(ring))
		raise_event(ring);
}

int batchdev_ring_fd(struct batchdev_ring *ring)
{
	const int error = bd_queue_is_inherited(ring) ? -ECHILD : bd_watch_open(ring);

	if (error)
		return error;
	if (!ring->watched) {
		ring->watched = true;
		bd_queue_attend(ring, 1);
		bd_watch_reset(ring);
	}
	return ring->event_fd;
}

static int sleep_until_completion(struct batchdev_ring *ring, int timeout_ms)
{
	struct pollfd event = { .fd = ring->event_fd, .events = POLLIN };

	for (;;) {
		bd_watch_reset(ring);
		if (bd_queue_has_completion(ring))
			return 0;

		const int ready = poll(&event, 1, timeout_ms);

		if (ready <= 0)
			return ready ? -errno : -ETIMEDOUT;
		if (event.revents & POLLNVAL)
			return -EBADF;
		if (bd_queue_has_completion(ring))
			return 0;
	}
}

int batchdev_ring_wait(struct batchdev_ring *ring, int timeout_ms)
{
	if (bd_queue_is_inherited(ring))
		return -ECHILD;
	if (bd_queue_has_completion(ring))
		return 0;
	if (*ring->mapping->sq_tail == *ring->mapping->cq_head)
		return -ENOENT;
	if (!ring->worker)
		return batchdev_ring_submit(ring);

	bd_queue_attend(ring, 1);

	const int error = sleep_until_completion(ring, timeout_ms);

	bd_queue_attend(ring, -1);
	return error;
}
