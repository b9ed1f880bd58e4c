/* SPDX-License-Identifier: MIT */
/* Functions that the package defines in Python, with ffi.def_extern(). */
#ifndef BDPY_CALLBACKS_H
#define BDPY_CALLBACKS_H

#include <batchdev/sync.h>
#include <stddef.h>
#include <stdint.h>

int bdpy_hear_failure(void *context, const char *path, int error);
int bdpy_hear_change(void *context, const char *path, enum batchdev_change change);
int bdpy_show_progress(void *context, uint64_t entries, uint64_t bytes);
int bdpy_ignore(void *context, const char *path, const char **names, size_t count);

#endif
