/* SPDX-License-Identifier: MIT */
/*
 * Starting the library's threads, and interrupting one that is blocked in a call.
 *
 * That takes a signal. It is SIGURG, or SIGWINCH if the program uses SIGURG. Both are ignored
 * by default, so a program that resets its handlers is not killed, and neither queues, so
 * sending one again and again uses none of the user's RLIMIT_SIGPENDING.
 */
#ifndef BD_THREAD_H
#define BD_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

struct bd_thread {
	pthread_t id;
	int signal;
};

/*
 * The thread takes none of the program's signals but SIGSYS. A stack_size of 0 is libc's.
 * Returns 0 or a negative errno. A detached thread may have ended by then.
 */
int bd_thread_start(struct bd_thread *thread, size_t stack_size, bool detached,
		    void *(*run)(void *), void *argument);

/* Install the signal's handler, unless the program has its own there by now. */
void bd_thread_prepare_interrupt(const struct bd_thread *thread);

/* Block the signals that interrupt, in the calling thread. Restore its mask from *before. */
void bd_thread_defer_interrupts(sigset_t *before);

/* The thread must not have ended. A signal that lands just before a call blocks is lost. */
void bd_thread_interrupt(const struct bd_thread *thread);

#endif
