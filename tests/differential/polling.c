// SPDX-License-Identifier: MIT
/* Pipes, and the ways to wait for a descriptor or a word. */

#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>

#include "differential.h"

static const struct timespec moment = { .tv_nsec = 1000 };

SCENARIO(pipes, .observe = observe_files)
{
	const struct iovec text = { "spliced", 7 };
	const int file = make_file();
	int first[2], second[2];
	off_t offset = 2;

	OK(pipe2, first, 0);
	OK(pipe2, second, O_NONBLOCK | O_CLOEXEC);
	FAILS(EINVAL, pipe2, &out, NO_FLAGS);
	OK(vmsplice, first[1], &text, 1, 0);
	FAILS(EBADF, vmsplice, file, &text, 1, 0);
	OK(tee, first[0], second[1], 4, 0);
	FAILS(EINVAL, tee, first[0], first[1], 4, 0);
	OK(splice, first[0], NULL, file, &offset, 5, 0);
	FAILS(ESPIPE, splice, first[0], &offset, file, NULL, 5, 0);
	OK(read, second[0], &out, sizeof(out));
	FAILS(EAGAIN, read, second[0], &out, sizeof(out));
	OK(close, second[1]);
	OK(read, second[0], &out, sizeof(out));
}

SCENARIO(polling, .observe = observe_descriptors)
{
	const long ready = OK(eventfd2, 3, 0);
	const long idle = OK(eventfd2, 0, EFD_NONBLOCK);
	struct pollfd fds[] = { { ready, POLLIN, 0 }, { idle, POLLIN, 0 }, { NO_FD, POLLIN, 0 } };
	struct timespec time_left = moment;
	unsigned long set = 1UL << ready | 1UL << idle;

	FAILS(EINVAL, eventfd2, 0, NO_FLAGS);
	OK(ppoll, fds, 3, NULL, NULL, 0);
	SEE(digest(fds, sizeof(fds)));
	OK(ppoll, fds + 1, 1, &time_left, NULL, 0);
	HOLDS(time_left.tv_nsec == 0);
	FAILS(EINVAL, ppoll, fds, 1, NULL, &set, 1);
	OK(pselect6, idle + 1, &set, NULL, NULL, NULL, NULL);
	HOLDS(set == 1UL << ready);
	OK(pselect6, idle + 1, NULL, &set, NULL, NULL, NULL);
	FAILS(EFAULT, pselect6, 0, NULL, NULL, NULL, &time_left, NO_MEMORY);
	OK(read, ready, &out, 8);
	FAILS(EINVAL, write, idle, "short", 5);
}

SCENARIO(epoll, .observe = observe_descriptors)
{
	const struct epoll_event wanted = { EPOLLIN, { .u64 = 0x1122334455667788 } };
	const long fd = OK(epoll_create1, EPOLL_CLOEXEC);
	const long event = OK(eventfd2, 1, 0);
	const long mask = 0;

	FAILS(EINVAL, epoll_create1, NO_FLAGS);
	OK(epoll_pwait, fd, &out, 4, 1, NULL, 0);
	OK(epoll_ctl, fd, EPOLL_CTL_ADD, event, &wanted);
	FAILS(EEXIST, epoll_ctl, fd, EPOLL_CTL_ADD, event, &wanted);
	OK(epoll_pwait, fd, &out, 4, -1, &mask, sizeof(mask));
	FAILS(EINVAL, epoll_pwait, fd, &out, 4, -1, &mask, 1);
	OK(epoll_pwait2, fd, &out, 4, &moment, &mask, sizeof(mask));
	FAILS(EINVAL, epoll_pwait2, event, &out, 4, &moment, NULL, 0);
}

SCENARIO(futexes, .observe = NULL)
{
	uint32_t word = 1, other = 5;
	const struct futex_waitv waiter = { .uaddr = (uintptr_t)&word, .flags = FUTEX_32 };

	FAILS(EAGAIN, futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
	FAILS(ETIMEDOUT, futex, &word, FUTEX_WAIT_PRIVATE, 1, &moment);
	OK(futex, &word, FUTEX_WAKE_OP_PRIVATE, 1, 1, &other,
	   FUTEX_OP(FUTEX_OP_ADD, 2, FUTEX_OP_CMP_EQ, 0));
	HOLDS(other == 7);
	FAILS(EAGAIN, futex_waitv, &waiter, 1, 0, NULL, 0);
	OK(get_robust_list, 0, &out.longs[0], &out.longs[1]);
	OK(set_robust_list, out.longs[0], out.longs[1]);
	FAILS(EINVAL, set_robust_list, NULL, 1);
	FAILS(ESRCH, get_robust_list, NO_PID, &out.longs[0], &out.longs[1]);
}
