/* SPDX-License-Identifier: MIT */
/* A walk, and the listing that waits to be made into objects. */
#ifndef BDPY_WALK_H
#define BDPY_WALK_H

#include <batchdev/walk.h>

struct bdpy_walk {
	struct batchdev_walk *walk;
	struct batchdev_listing listing;
	/* Paths are bytes, not str. */
	bool as_bytes;
};

#endif
