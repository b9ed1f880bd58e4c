// SPDX-License-Identifier: MIT

#include "thread.h"

#include <signal.h>

#include "ring/interrupt_signal.h"

/* SIGSYS stays as it is, so that a seccomp filter's trap reaches the program's handler. */
bool bd_thread_start(pthread_t *id, size_t stack_size, void *(*run)(void *), void *argument)
{
	const int interrupt = bd_interrupt_signal();
	pthread_attr_t attributes;
	sigset_t blocked, old;

	if (!interrupt || pthread_attr_init(&attributes))
		return false;
	pthread_attr_setstacksize(&attributes, stack_size);
	pthread_sigmask(SIG_BLOCK, NULL, &old);
	sigfillset(&blocked);
	sigdelset(&blocked, interrupt);
	if (!sigismember(&old, SIGSYS))
		sigdelset(&blocked, SIGSYS);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);

	const int error = pthread_create(id, &attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attributes);
	return !error;
}
