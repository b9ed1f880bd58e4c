/* SPDX-License-Identifier: MIT */
/* Copying a file's bytes: by a clone, in the kernel, or through a buffer. */
#ifndef BD_COPY_CONTENTS_H
#define BD_COPY_CONTENTS_H

#include "replace/copier.h"

/* Show that the file can be read. Returns how many of its bytes that leaves in copier->buffer. */
int bd_read_ahead(struct bd_copier *copier, const struct bd_file *from);

/*
 * to is empty, and both are at their start but for what was read ahead. The source's size is only
 * a hint: a read of nothing ends a file.
 */
int bd_copy_contents(struct bd_copier *copier, const struct bd_file *from, int to, int read_ahead);

#endif
