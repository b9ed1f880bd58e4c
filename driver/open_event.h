/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_OPEN_EVENT_H
#define BD_OPEN_EVENT_H

#include <linux/types.h>

/* If not, its caller has to send the event. */
extern bool bd_dentry_open_notifies;

void bd_open_event_init(void);

#endif
