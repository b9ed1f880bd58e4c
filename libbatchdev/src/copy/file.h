/* SPDX-License-Identifier: MIT */
/* Copying one regular file, so that no part of a copy is left to pass for the whole. */
#ifndef BD_COPY_FILE_H
#define BD_COPY_FILE_H

#include "copier.h"

struct bd_source {
	int fd;
	struct stat status;
	bool has_xattrs;
};

/* 0 for a regular file's mode, or else why it can't be copied or written over. */
int bd_refusal_of(mode_t mode);

/* Look at its type first, as merely opening a device or FIFO has effects. Close source->fd. */
int bd_source_open(struct bd_copier *copier, struct bd_place place, int flags,
		   struct bd_source *source);

/* -EEXIST if the name is taken. A failure leaves a file only if its contents are whole. */
int bd_copy_to_new(struct bd_copier *copier, const struct bd_source *source, struct bd_place to);

/* Write over whatever file the name leads to. If that is left short, it is removed. */
int bd_copy_in_place(struct bd_copier *copier, const struct bd_source *source, struct bd_place to);

#endif
