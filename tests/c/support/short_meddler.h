/* SPDX-License-Identifier: MIT */
/* Act from another thread while a row stands still in the kernel, at a page fault. */
#ifndef SUPPORT_SHORT_MEDDLER_H
#define SUPPORT_SHORT_MEDDLER_H

#include "short.h"

/* Once in a case, as root. */
void prepare_to_meddle(void);

/* For run_batched(): act() is called as the second row first writes to its buffer. */
const struct watch *during_second_row(void (*act)(void));

#endif
