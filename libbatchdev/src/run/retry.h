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
	uint32_t cursor;
	uint32_t count;
	/* How many rounds of them in a row no signal has followed. */
	uint32_t silent_rounds;
	int64_t round_start;
};

/* Count one more interruption of the op at the cursor. True once no signal can be the cause. */
bool bd_retries_are_futile(struct bd_retries *retries, const struct bd_machine *machine);

#endif
