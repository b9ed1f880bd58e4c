/* SPDX-License-Identifier: MIT */
#ifndef BD_EMULATOR_H
#define BD_EMULATOR_H

#include <signal.h>
#include <stdint.h>

#include "shared/machine.h"

/* Run up to op number end with plain calls. It stops early after EINTR, or on *interrupt. */
void bd_emulate(struct bd_machine *machine, uint32_t end, const volatile sig_atomic_t *interrupt);

/* Give the call at the cursor the result that it got elsewhere, and take its jump. */
void bd_emulator_supply(struct bd_machine *machine, int64_t value);

#endif
