// SPDX-License-Identifier: MIT

#include "thread.h"

#include "ring/interrupt_signal.h"

/* SIGSYS stays as it is, so that a seccomp filter's trap reaches the program's handler. */
bool bd_thread_start(pthread_t *id, size_t stack_size, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;

	if (!bd_interrupt_signal() || pthread_attr_init(&attributes))
		return false;
	pthread_attr_setstacksize(&attributes, stack_size);

	const int error = bd_interruptible_create(id, &attributes, true, run, argument);

	pthread_attr_destroy(&attributes);
	return !error;
}
