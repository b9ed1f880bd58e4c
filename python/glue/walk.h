/* SPDX-License-Identifier: MIT */
/* A walk, and the listing that waits to be made into objects. */
#ifndef BDPY_WALK_H
#define BDPY_WALK_H

#include <batchdev/walk.h>

#include "run.h"

struct bdpy_walk {
	struct batchdev_walk *walk;
	struct batchdev_listing listing;
	struct bdpy_run run;
	/* Paths are bytes, not str. */
	bool as_bytes;
	/* If not, a listing has records only if one of them holds an error. */
	bool wants_stats;
};

/* For ffi.gc(). */
void bdpy_free_walk(struct bdpy_walk *state);

#endif
