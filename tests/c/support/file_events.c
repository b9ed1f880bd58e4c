// SPDX-License-Identifier: MIT

#include "file_events.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/inotify.h>

#include "process.h"

volatile sig_atomic_t event_reached;

static volatile sig_atomic_t events_left;
static int watcher = -1;

static void count_events(int signal)
{
	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const int saved_errno = errno;

	(void)signal;
	for (ssize_t size; (size = read(watcher, events, sizeof(events))) > 0;) {
		for (const char *at = events; at < events + size;) {
			at += sizeof(struct inotify_event) + ((struct inotify_event *)at)->len;
			if (events_left && !--events_left)
				event_reached = 1;
		}
	}
	errno = saved_errno;
}

static int watch_directory(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)place;
	if (type == FTW_D)
		MUST(inotify_add_watch(watcher, path, IN_ALL_EVENTS));
	return 0;
}

void watch_tree(const char *top)
{
	if (watcher < 0) {
		watcher = MUST(inotify_init1(IN_CLOEXEC));
		handle_signal(SIGIO, count_events, 0);
		MUST(fcntl(watcher, F_SETOWN, getpid()));
		MUST(fcntl(watcher, F_SETFL, O_ASYNC | O_NONBLOCK));
	}
	MUST(nftw(top, watch_directory, 16, FTW_PHYS));
}

void interrupt_after_events(int count)
{
	events_left = 0;
	event_reached = 0;
	events_left = count;
}
