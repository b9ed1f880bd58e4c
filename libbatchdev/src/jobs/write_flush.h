/* SPDX-License-Identifier: MIT */
/* A new name outlasts a power cut only once its directory has been flushed. */
#ifndef BD_JOBS_WRITE_FLUSH_H
#define BD_JOBS_WRITE_FLUSH_H

#include "engine/job.h"

/*
 * Flush the directory of each completed row whose error is 0, once for neighbours that share
 * it, and make the outcome that item's error. errors is the whole job's.
 */
void bd_flush_directories(struct bd_chunk *chunk, int *errors);

#endif
