/* SPDX-License-Identifier: MIT */
/*
 * Interrupt a job at a chosen step. The job's own call raises the signal, through inotify, so it
 * can't be late. A timer can: on a busy host, a guest's may fire only after the job has ended.
 */
#ifndef SUPPORT_FILE_EVENTS_H
#define SUPPORT_FILE_EVENTS_H

#include <signal.h>

/* Set by a handler of SIGIO that has no SA_RESTART. */
extern volatile sig_atomic_t event_reached;

/* Count each open, read, change and close in the directories that are at and below top now. */
void watch_tree(const char *top);

/* Clear event_reached, and have it set after this many more events. */
void interrupt_after_events(int count);

#endif
