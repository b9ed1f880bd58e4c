// SPDX-License-Identifier: MIT

#include "interrupt_signal.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

static void do_nothing(int signal)
{
	(void)signal;
}

static int claim_outside(const sigset_t *avoided)
{
	/* No SA_RESTART: its whole purpose is to end a blocked call. */
	const struct sigaction action = { .sa_handler = do_nothing };
	struct sigaction old;

	for (int signal = SIGRTMAX; signal >= SIGRTMIN; signal--) {
		if (!sigismember(avoided, signal) && !sigaction(signal, NULL, &old) &&
		    (old.sa_handler == SIG_DFL || old.sa_handler == do_nothing) &&
		    !sigaction(signal, &action, NULL))
			return signal;
	}
	return 0;
}

/* One that is blocked may be in use, by signalfd or sigwait, though it has no handler. */
static int claim(void)
{
	sigset_t avoided;

	pthread_sigmask(SIG_BLOCK, NULL, &avoided);

	const int unblocked = claim_outside(&avoided);

	sigemptyset(&avoided);
	return unblocked ? unblocked : claim_outside(&avoided);
}

/* Threads race for it, as a lock or a pthread_once() could be left held in a child of fork. */
int bd_interrupt_signal(void)
{
	static int chosen;
	int winner = __atomic_load_n(&chosen, __ATOMIC_ACQUIRE);

	if (winner)
		return winner;

	const int claimed = claim();

	if (__atomic_compare_exchange_n(&chosen, &winner, claimed, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return claimed;
	if (claimed && claimed != winner)
		signal(claimed, SIG_DFL);
	return winner;
}

int bd_interruptible_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
			    void *argument)
{
	sigset_t blocked, old;

	pthread_sigmask(SIG_BLOCK, NULL, &old);
	sigfillset(&blocked);
	sigdelset(&blocked, bd_interrupt_signal());
	/* Blocked, it would make a seccomp filter's trap fatal. */
	if (!sigismember(&old, SIGSYS))
		sigdelset(&blocked, SIGSYS);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);

	const int error = pthread_create(id, attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return error;
}
