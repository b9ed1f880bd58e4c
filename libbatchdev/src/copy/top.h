/* SPDX-License-Identifier: MIT */
/* Making the top of a tree's copy, which must not be inside the tree. */
#ifndef BD_COPY_TOP_H
#define BD_COPY_TOP_H

#include "copier.h"

/* 1 if the directory is the outer one or below it, 0 if not, or an error. */
int bd_is_within(struct bd_copier *copier, struct bd_place directory, struct bd_identity outer);

/* Make it, with its parents, and return a descriptor. -EINVAL if it would be within source. */
int bd_top_make(struct bd_copier *copier, struct bd_place top, struct bd_identity source,
		bool may_exist);

#endif
