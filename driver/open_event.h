/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_OPEN_EVENT_H
#define BD_OPEN_EVENT_H

/* What dentry_open() does about the event for an open. */
enum bd_open_event {
	BD_OPEN_EVENT_UNKNOWN,
	BD_OPEN_EVENT_SENT,
	BD_OPEN_EVENT_LEFT_TO_CALLER,
};

extern enum bd_open_event bd_open_event;

void bd_open_event_init(void);

#endif
