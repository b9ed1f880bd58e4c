// SPDX-License-Identifier: MIT
/* Signals, all from the scenario to itself. */

#include <linux/futex.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "differential.h"

#define NO_SIGNAL 1000
#define MASK_SIZE sizeof(long)

static const long only_usr1 = 1L << (SIGUSR1 - 1), no_signals = 0;
static volatile long deliveries, last_code;

static void count_delivery(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	deliveries++;
	last_code = info->si_code;
}

static void handle(int signal)
{
	const struct sigaction action = { .sa_sigaction = count_delivery, .sa_flags = SA_SIGINFO };

	MUST(sigaction(signal, &action, NULL));
}

static void observe_signals(void)
{
	long blocked, pending;

	MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, MASK_SIZE));
	MUST(syscall(SYS_rt_sigpending, &pending, MASK_SIZE));
	SEE(blocked);
	SEE(pending);
	SEE(deliveries);
	SEE(last_code);
}

SCENARIO(sending_signals, .observe = observe_signals)
{
	const siginfo_t queued = { .si_signo = SIGUSR1, .si_code = SI_QUEUE };
	const long self = OK(pidfd_open, getpid(), 0);

	handle(SIGUSR1);
	handle(SIGPIPE);
	FAILS(ESRCH, pidfd_open, NO_PID, 0);
	OK(kill, getpid(), SIGUSR1);
	FAILS(EINVAL, kill, getpid(), NO_SIGNAL);
	OK(tkill, gettid(), SIGUSR1);
	FAILS(EINVAL, tkill, gettid(), NO_SIGNAL);
	OK(tgkill, getpid(), gettid(), SIGUSR1);
	FAILS(ESRCH, tgkill, getpid(), NO_PID, 0);
	OK(rt_sigqueueinfo, getpid(), SIGUSR1, &queued);
	FAILS(EFAULT, rt_sigqueueinfo, getpid(), SIGUSR1, NO_MEMORY);
	OK(rt_tgsigqueueinfo, getpid(), gettid(), SIGUSR1, &queued);
	FAILS(EINVAL, rt_tgsigqueueinfo, getpid(), 0, SIGUSR1, &queued);
	OK(pidfd_send_signal, self, SIGUSR1, NULL, 0);
	FAILS(EBADF, pidfd_send_signal, NO_FD, SIGUSR1, NULL, 0);

	int ends[2];

	OK(pipe2, ends, 0);
	OK(close, ends[0]);
	FAILS(EPIPE, write, ends[1], "x", 1);
	HOLDS(deliveries == 7);
}

SCENARIO(taking_signals, .observe = observe_signals)
{
	static char room[1 << 16];
	const stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };
	const stack_t tiny_stack = { .ss_sp = room, .ss_size = 1 };
	const long ignore[4] = { (long)SIG_IGN };
	const struct timespec no_wait = { 0 };

	handle(SIGUSR1);
	OK(sigaltstack, &stack, &out);
	FAILS(ENOMEM, sigaltstack, &tiny_stack, NULL);
	OK(sigaltstack, NULL, &out);
	OK(rt_sigprocmask, SIG_BLOCK, &only_usr1, &out, MASK_SIZE);
	FAILS(EINVAL, rt_sigprocmask, NO_FLAGS, &only_usr1, &out, MASK_SIZE);
	MUST(raise(SIGUSR1));
	OK(rt_sigpending, &out, MASK_SIZE);
	FAILS(EFAULT, rt_sigpending, NO_MEMORY, MASK_SIZE);
	HOLDS(VARIES(rt_sigtimedwait, &only_usr1, &out, &no_wait, MASK_SIZE) == SIGUSR1);
	FAILS(EAGAIN, rt_sigtimedwait, &only_usr1, &out, &no_wait, MASK_SIZE);

	const long fd = OK(signalfd4, -1, &only_usr1, MASK_SIZE, SFD_NONBLOCK);

	FAILS(EINVAL, signalfd4, -1, &only_usr1, MASK_SIZE, NO_FLAGS);
	OK(signalfd4, fd, &only_usr1, MASK_SIZE, 0);
	MUST(raise(SIGUSR1));
	VARIES(read, fd, &out, sizeof(out));
	HOLDS(OUT(struct signalfd_siginfo).ssi_signo == SIGUSR1);

	/* Each lets the pending signal in for the length of the call, and puts the mask back. */
	MUST(raise(SIGUSR1));
	FAILS(EINTR, rt_sigsuspend, &no_signals, MASK_SIZE);
	MUST(raise(SIGUSR1));
	FAILS(EINTR, ppoll, NULL, 0, NULL, &no_signals, MASK_SIZE);
	MUST(raise(SIGUSR1));
	FAILS(EINTR, epoll_pwait, OK(epoll_create1, 0), &out, 1, -1, &no_signals, MASK_SIZE);
	MUST(raise(SIGUSR1));
	OK(rt_sigprocmask, SIG_UNBLOCK, &only_usr1, &out, MASK_SIZE);
	HOLDS(deliveries == 4);

	/* On arm64 the C library leaves junk in the restorer of an action that it sets. */
	VARIES(rt_sigaction, SIGUSR1, ignore, &out, MASK_SIZE);
	HOLDS(out.longs[0] == (long)count_delivery);
	OK(rt_sigaction, SIGUSR1, ignore, &out, MASK_SIZE);
	FAILS(EINVAL, rt_sigaction, SIGKILL, ignore, &out, MASK_SIZE);
	OK(kill, getpid(), SIGUSR1);
}

void start_interrupting(void)
{
	const struct itimerval often = { .it_interval.tv_usec = 20000, .it_value.tv_usec = 20000 };

	handle(SIGALRM);
	MUST(setitimer(ITIMER_REAL, &often, NULL));
}

void stop_interrupting(void)
{
	MUST(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
}

SCENARIO(interruptions, .observe = NULL)
{
	const struct timespec day = { .tv_sec = 86400 };
	struct timespec left = { 0 };
	const int word = 0;
	int ends[2];

	OK(pipe2, ends, 0);
	start_interrupting();
	FAILS(EINTR, read, ends[0], &out, 1);
	FAILS(EINTR, ppoll, NULL, 0, NULL, NULL, 0);
	FAILS(EINTR, futex, &word, FUTEX_WAIT_PRIVATE, 0, &day);
	FAILS(EINTR, nanosleep, &day, &left);
	stop_interrupting();
	HOLDS(left.tv_sec > day.tv_sec / 2);
}
