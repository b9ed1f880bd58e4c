// SPDX-License-Identifier: MIT

#include "shortage.h"

#include "base/clock.h"

/* The holder may be blocked on a FIFO that only the waiting job would have served. */
#define PATIENCE (5 * BD_SECOND)
#define POLL_PERIOD BD_MILLISECOND

static int holders;
static unsigned int releases;

static void forget_holders(void)
{
	holders = 0;
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_holders);
}

static bool has_news(const struct bd_holder *holder)
{
	return __atomic_load_n(&releases, __ATOMIC_SEQ_CST) != holder->releases;
}

void bd_holder_step(struct bd_holder *holder, bool has_closed_some)
{
	if (has_closed_some && !holder->has_given_up)
		__atomic_add_fetch(&releases, 1, __ATOMIC_SEQ_CST);

	const unsigned int now = __atomic_load_n(&releases, __ATOMIC_SEQ_CST);

	holder->has_given_up &= now == holder->releases;
	holder->releases = now;
}

void bd_holder_begin(struct bd_holder *holder)
{
	if (!holder->has_begun)
		__atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
	holder->has_begun = true;
	bd_holder_step(holder, false);
}

void bd_holder_end(struct bd_holder *holder)
{
	if (holder->has_begun)
		__atomic_sub_fetch(&holders, 1, __ATOMIC_SEQ_CST);
	holder->has_begun = false;
}

int bd_holder_wait(struct bd_holder *holder, struct bd_worker *worker)
{
	if (holder->has_given_up)
		return 0;

	const struct timespec period = bd_clock_timespec(POLL_PERIOD);
	const int64_t deadline = bd_clock_now() + PATIENCE;
	int error = 0;

	bd_group_stop_growing(worker->group);
	bd_holder_end(holder);
	while (!error && __atomic_load_n(&holders, __ATOMIC_SEQ_CST) > 0 && !has_news(holder) &&
	       bd_clock_now() < deadline) {
		const long slept = bd_syscall3(SYS_nanosleep, (long)&period, 0, 0);

		error = bd_executor_is_abandoned(&worker->executor, slept == -EINTR)
				? -ECANCELED
				: bd_group_attend(worker);
	}
	holder->has_given_up = true;
	bd_holder_begin(holder);
	return error ? error : !holder->has_given_up;
}
