/* SPDX-License-Identifier: MIT */
/* Putting a new entry in its place, also where a file becomes a directory or the reverse. */
#ifndef BD_SYNC_PUT_H
#define BD_SYNC_PUT_H

#include "job.h"
#include "replace/replace.h"

/*
 * make() must replace a file that it finds, and leave nothing that is not whole. It is not called
 * in a dry run. A directory that is in the way is emptied if the job may delete, once the new
 * entry is whole.
 */
int bd_sync_put(struct bd_sync_worker *worker, const struct bd_sync_pair *pair, bd_maker *make,
		void *context);

#endif
