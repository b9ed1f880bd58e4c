/* SPDX-License-Identifier: MIT */
/* Copying a file's bytes: by a clone, in the kernel, or through a buffer. */
#ifndef BD_COPY_CONTENTS_H
#define BD_COPY_CONTENTS_H

#include "copier.h"

/* to is empty. status is from's, and its size is only a hint: a read of nothing ends a file. */
int bd_copy_contents(struct bd_copier *copier, int from, int to, const struct stat *status);

#endif
