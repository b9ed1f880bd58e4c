/* SPDX-License-Identifier: MIT */
/* The backend that makes plain system calls. The others hand it what they can't do. */
#ifndef BD_BACKEND_EMULATOR_H
#define BD_BACKEND_EMULATOR_H

#include "state.h"

long bd_step_emulator(struct bd_run *run);

/* Run up to op number end with plain calls. It stops early after EINTR, or on *interrupt. */
void bd_emulate(struct bd_machine *machine, uint32_t end, const volatile sig_atomic_t *interrupt);

/* Give up to limit more ops of a run their results, and count the crossings. */
void bd_emulator_advance(struct bd_run *run, uint32_t limit,
			 const volatile sig_atomic_t *interrupt);

/* Make the call at the cursor, which has BATCHDEV_OP_RETRY, with EINTR as a result like any. */
void bd_emulator_try_once(struct bd_run *run);

/* Give the call at the cursor the result that it got elsewhere, and take its jump. */
void bd_emulator_supply(struct bd_machine *machine, int64_t value);

#endif
