/* SPDX-License-Identifier: MIT */
/* Copying extended attributes and times. Attributes that the caller may not copy are left out. */
#ifndef BD_COPY_ATTRIBUTES_H
#define BD_COPY_ATTRIBUTES_H

#include "copier.h"

/* False only if it surely has none. */
bool bd_may_have_xattrs(struct bd_copier *copier, int fd);

int bd_copy_xattrs(struct bd_copier *copier, int from, int to);

/* For two symbolic links, each named by one component. Without /proc, none is copied. */
int bd_copy_link_xattrs(struct bd_copier *copier, struct bd_place from, struct bd_place to);

/* A NULL path stands for the descriptor itself. A link is not followed. */
int bd_copy_times(struct bd_copier *copier, const struct stat *status, struct bd_place to);

#endif
