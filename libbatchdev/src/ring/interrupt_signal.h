/* SPDX-License-Identifier: MIT */
/* The real-time signal with which workers are interrupted. */
#ifndef BD_INTERRUPT_SIGNAL_H
#define BD_INTERRUPT_SIGNAL_H

#include <pthread.h>

/* The first call to succeed takes it for the life of the process. 0 if none is free. */
int bd_interrupt_signal(void);

/* pthread_create(), for a thread that takes that signal and none of the program's but SIGSYS. */
int bd_interruptible_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
			    void *argument);

#endif
