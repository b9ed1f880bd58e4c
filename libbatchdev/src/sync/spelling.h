/* SPDX-License-Identifier: MIT */
/* Names whose case has changed, on a destination that folds case. */
#ifndef BD_SYNC_SPELLING_H
#define BD_SYNC_SPELLING_H

#include "listing.h"

/*
 * Where a name of the source leads to an extra that would be deleted, list that as the name's old
 * entry instead. The first pass renames it. Sets what the worker says of collisions. Non-zero ends
 * the job.
 */
int bd_sync_match_spellings(struct bd_sync_worker *worker, struct bd_sync_listing *listing);

#endif
