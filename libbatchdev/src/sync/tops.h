/* SPDX-License-Identifier: MIT */
/* What is checked before anything is changed, and the making of the destination's top. */
#ifndef BD_SYNC_TOPS_H
#define BD_SYNC_TOPS_H

#include "job.h"

/* Fill in what the job says of the tops. An error is one of *side. */
int bd_sync_open_tops(struct bd_sync_worker *worker, enum bd_side *side);
void bd_sync_close_tops(struct bd_sync *sync);

#endif
