// SPDX-License-Identifier: MIT

#include "thread.h"

#include "ring/interrupt_signal.h"

bool bd_thread_start(pthread_t *id, size_t stack_size, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;

	if (!bd_interrupt_signal() || pthread_attr_init(&attributes))
		return false;
	pthread_attr_setstacksize(&attributes, stack_size);

	const int error = bd_interruptible_create(id, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	return !error;
}
