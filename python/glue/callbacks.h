/* SPDX-License-Identifier: MIT */
/* Functions that the package defines in Python, with ffi.def_extern(). */
#ifndef BDPY_CALLBACKS_H
#define BDPY_CALLBACKS_H

#include "tree/rmtree.h"

int bdpy_hear_failure(void *context, const char *path, int error);
int bdpy_hear_step(void *context, const char *path, int error, enum bd_removal_step step);

#endif
