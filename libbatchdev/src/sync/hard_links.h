/* SPDX-License-Identifier: MIT */
/* Files with several names. The first to be met is mirrored, and the others are linked to it. */
#ifndef BD_SYNC_HARD_LINKS_H
#define BD_SYNC_HARD_LINKS_H

#include "job.h"

/* As bd_sync_entry(). It waits while another thread mirrors the first name. */
int bd_sync_hard_link(struct bd_sync_worker *worker, struct bd_sync_pair *pair);

void bd_sync_forget_hard_links(struct bd_sync *sync);

#endif
