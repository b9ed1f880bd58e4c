// SPDX-License-Identifier: MIT

#include "thread.h"

#include <signal.h>

static void do_nothing(int signal)
{
	(void)signal;
}

static bool has_foreign_handler(int signal)
{
	struct sigaction action;

	return sigaction(signal, NULL, &action) ||
	       (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
		action.sa_handler != do_nothing);
}

/* One that is blocked may be in use, by signalfd or sigwait, though it has no handler. */
static int choose_signal(const sigset_t *blocked)
{
	const bool urgent_is_awaited =
		sigismember(blocked, SIGURG) && !sigismember(blocked, SIGWINCH);

	return (urgent_is_awaited || has_foreign_handler(SIGURG)) && !has_foreign_handler(SIGWINCH)
		       ? SIGWINCH
		       : SIGURG;
}

int bd_thread_start(struct bd_thread *thread, size_t stack_size, bool detached,
		    void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	sigset_t blocked, old;
	int error = pthread_attr_init(&attributes);

	if (error)
		return -error;
	if (stack_size)
		pthread_attr_setstacksize(&attributes, stack_size);
	/* A later pthread_detach() would race with the thread's exit: glibc bug 19951. */
	if (detached)
		pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

	pthread_sigmask(SIG_BLOCK, NULL, &old);
	thread->signal = choose_signal(&old);
	sigfillset(&blocked);
	sigdelset(&blocked, thread->signal);
	/* Blocked, it would make a seccomp filter's trap fatal. */
	if (!sigismember(&old, SIGSYS))
		sigdelset(&blocked, SIGSYS);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	error = pthread_create(&thread->id, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attributes);
	return -error;
}

/* Each time, since the program may have reset its handlers. */
void bd_thread_prepare_interrupt(const struct bd_thread *thread)
{
	/* No SA_RESTART: its whole purpose is to end a blocked call. Go needs SA_ONSTACK. */
	const struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_ONSTACK };

	if (!has_foreign_handler(thread->signal))
		sigaction(thread->signal, &action, NULL);
}

void bd_thread_interrupt(const struct bd_thread *thread)
{
	bd_thread_prepare_interrupt(thread);
	pthread_kill(thread->id, thread->signal);
}

void bd_thread_defer_interrupts(sigset_t *before)
{
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGURG);
	sigaddset(&both, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &both, before);
}
