/* SPDX-License-Identifier: MIT */
/* The entries of the current directory: which to copy, to enter, to put off or to delete. */
#ifndef BD_SYNC_ENTRIES_H
#define BD_SYNC_ENTRIES_H

#include "job.h"

/* The destination's directory is open, unless it is new in a dry run. Non-zero ends the job. */
int bd_sync_entries(struct bd_sync_worker *worker);

#endif
