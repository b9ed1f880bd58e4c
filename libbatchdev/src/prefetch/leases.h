/* SPDX-License-Identifier: MIT */
/* Which files have a write lease, which an open would break. Only /proc/locks tells. */
#ifndef BD_PREFETCH_LEASES_H
#define BD_PREFETCH_LEASES_H

#include <stdbool.h>
#include <stdint.h>

/* For any thread. It may wait some milliseconds, so call it with nothing open. */
void bd_renew_leases(void);
/* Says yes if it can't tell. */
bool bd_may_be_leased(uint64_t inode);

#endif
