/* SPDX-License-Identifier: MIT */
/* An entry's owner, group, permissions, extended attributes and time. */
#ifndef BD_SYNC_METADATA_H
#define BD_SYNC_METADATA_H

#include "job.h"

/* BATCHDEV_CHANGE_UPDATE if they differ in a way that the caller may be able to mend. */
int bd_sync_compare_metadata(struct bd_sync_worker *worker, const struct bd_sync_pair *pair);

/* The same, for an old file that must not be touched to see what the file system allows. */
int bd_sync_compare_untouched(struct bd_sync_worker *worker, const struct bd_sync_pair *pair);

/* Mend them in place. The old file is open, or is a symbolic link. */
int bd_sync_update_metadata(struct bd_sync_worker *worker, struct bd_sync_pair *pair);

#endif
