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
};

/* For ffi.gc(). */
void bdpy_free_walk(struct bdpy_walk *state);

#endif
