/* SPDX-License-Identifier: MIT */
/*
 * Showing that a job which only adds names may use threads. Adding a name can't change where
 * a path that works already leads. So if every item's directory exists beforehand, an item can
 * affect only those in the same directory, and those whose source is there.
 */
#ifndef BD_JOBS_INDEPENDENT_H
#define BD_JOBS_INDEPENDENT_H

#include "engine/job.h"

/*
 * Set *directories to what struct bd_job takes, to be freed, or to NULL if the job needs one
 * thread. sources, which may be NULL, are looked up by the calls but not followed.
 * Returns 0, or as bd_executor_run().
 */
int bd_prove_independent(const struct bd_paths *names, const struct bd_paths *sources, size_t count,
			 uint8_t **directories, const struct batchdev_options *options);

#endif
