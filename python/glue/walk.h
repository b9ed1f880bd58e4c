/* SPDX-License-Identifier: MIT */
/* The parts of walk() and rmtree() that run without the GIL. */
#ifndef BDPY_WALK_H
#define BDPY_WALK_H

#include <batchdev/walk.h>

struct bdpy_walk {
	struct batchdev_walk *walk;
	struct batchdev_listing listing;
	/* The listing has been read, but not yet taken. */
	bool waiting;
	/* Paths are bytes, not str. */
	bool as_bytes;
};

/* Read the next listing, for _native.walk_take(). Returns as batchdev_walk_next(). */
int bdpy_walk_read(struct bdpy_walk *state, const struct batchdev_options *options);
void bdpy_walk_end(struct bdpy_walk *state);

struct bdpy_failure {
	char *path;
	int error;
};

/* batchdev_rmtree(), keeping the first failure. */
int bdpy_rmtree(const char *path, struct bdpy_failure *first,
		const struct batchdev_options *options);
void bdpy_failure_end(struct bdpy_failure *failure);

#endif
