/* SPDX-License-Identifier: MIT */
/* Bringing up to date one entry that is no directory, whatever other names it has. */
#ifndef BD_SYNC_ENTRY_H
#define BD_SYNC_ENTRY_H

#include "job.h"

/* *is_replaced says that the old file's status no longer holds. */
int bd_sync_entry(struct bd_sync_worker *worker, struct bd_sync_pair *pair, bool *is_replaced);

#endif
