// SPDX-License-Identifier: MIT
/*
 * Nothing tells a thread whether a handler ran during a call. So after many
 * interruptions it listens, by sleeping: signals that keep coming cut a sleep short
 * too, and a file system can't.
 */

#include "retry.h"

#include "base/clock.h"
#include "base/syscall.h"

/* A sleep delays the call until the next signal, so each one heard doubles the wait for another. */
#define FIRST_LISTEN 128
/* A sleep lasts this share of the time so far, and so outgrows the gaps between any signals. */
#define SHARE_OF_TIME 32
#define MOST_SILENCES (2 * SHARE_OF_TIME)

static bool hears_signal(int64_t duration)
{
	const struct timespec pause = bd_clock_timespec(duration);

	return bd_syscall6(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&pause, 0, 0, 0) ==
	       -EINTR;
}

enum bd_retry_decision bd_retry_judge(struct bd_retries *retries, const struct bd_machine *machine)
{
	const uint32_t cursor = machine->progress.cursor;

	if (!(machine->ops[cursor].flags & BATCHDEV_OP_RETRY))
		return BD_RETRY_NOW;
	if (cursor != retries->cursor || !retries->count)
		*retries = (struct bd_retries){ .cursor = cursor,
						.next_listen = FIRST_LISTEN,
						.start = bd_clock_now() };
	if (++retries->count < retries->next_listen)
		return BD_RETRY_NOW;
	if (!hears_signal((bd_clock_now() - retries->start) / SHARE_OF_TIME))
		return ++retries->silences < MOST_SILENCES ? BD_RETRY_NOW : BD_RETRY_FUTILE;
	retries->silences = 0;
	retries->next_listen = 2 * retries->count;
	return BD_RETRY_SIGNALLED;
}
