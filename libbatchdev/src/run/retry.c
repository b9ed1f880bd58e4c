// SPDX-License-Identifier: MIT
/*
 * Nothing tells a thread whether a handler ran during a call. So after each round
 * of interruptions it sleeps for as long as a few of them took: signals that keep
 * coming cut the sleep short too, and a file system can't.
 */

#include "retry.h"

#include "base/clock.h"
#include "base/syscall.h"

#define ROUND 64
#define GAPS_TO_LISTEN 4
/* Signals at random times miss one sleep in 55, and so never this many in a row. */
#define SILENT_ROUNDS 16
/* A call that waits this long is blocked, not spinning, and a sleep would only delay it. */
#define LONGEST_GAP (100 * BD_MILLISECOND)

static bool signals_keep_coming(int64_t gap)
{
	const struct timespec pause = bd_clock_timespec(GAPS_TO_LISTEN * gap);

	return gap > LONGEST_GAP ||
	       bd_syscall6(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&pause, 0, 0, 0);
}

bool bd_retries_are_futile(struct bd_retries *retries, const struct bd_machine *machine)
{
	const uint32_t cursor = machine->progress.cursor;

	if (!(machine->ops[cursor].flags & BATCHDEV_OP_RETRY))
		return false;
	if (cursor != retries->cursor)
		*retries = (struct bd_retries){ .cursor = cursor };
	if (!retries->count++)
		retries->round_start = bd_clock_now();
	if (retries->count < ROUND)
		return false;

	retries->count = 0;
	if (signals_keep_coming((bd_clock_now() - retries->round_start) / ROUND))
		retries->silent_rounds = 0;
	else
		retries->silent_rounds++;
	return retries->silent_rounds >= SILENT_ROUNDS;
}
