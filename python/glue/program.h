/* SPDX-License-Identifier: MIT */
/* The Python type that owns a struct batchdev_batch. _native.pyi describes its methods. */
#ifndef BDPY_PROGRAM_H
#define BDPY_PROGRAM_H

#include <Python.h>

extern PyType_Spec bdpy_program_spec;

/* Call once, before any program runs. Returns 0 or a negative errno. */
int bdpy_program_watch_forks(void);

#endif
