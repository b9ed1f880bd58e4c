/* SPDX-License-Identifier: MIT */
/*
 * When to stop making a call again after EINTR. Signals may interrupt it any number
 * of times, but a file system can also answer EINTR for ever with no signal at all.
 */
#ifndef BD_RETRY_H
#define BD_RETRY_H

#include <stdbool.h>
#include <stdint.h>

#include "shared/machine.h"

/* The interruptions of one op. Zero it first. */
struct bd_retries {
	uint64_t count;
	uint64_t next_listen;
	int64_t start;
	uint32_t cursor;
	/* How many sleeps in a row no signal has cut short. */
	uint32_t silences;
};

enum bd_retry_decision {
	BD_RETRY_NOW,
	/* Another signal came meanwhile, which the run's check must hear of first. */
	BD_RETRY_SIGNALLED,
	/* No signal can be the cause. */
	BD_RETRY_FUTILE,
};

/* Count one more interruption of the op at the cursor. It may sleep. */
enum bd_retry_decision bd_retry_judge(struct bd_retries *retries, const struct bd_machine *machine);

#endif
