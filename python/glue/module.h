/* SPDX-License-Identifier: MIT */
/*
 * cffi releases the GIL around every call, and beside a busy thread it takes 5 ms
 * to get it back. So quick work, and work on Python objects, is done by ordinary
 * built-in functions, which _native.pyi lists.
 */
#ifndef BDPY_MODULE_H
#define BDPY_MODULE_H

#include <Python.h>
#include <stdint.h>

extern PyMethodDef bdpy_run_functions[];
extern PyMethodDef bdpy_jobs_functions[];
extern PyMethodDef bdpy_slices_functions[];
extern PyMethodDef bdpy_stats_functions[];

/* Add those functions to the module that has this id(). */
int bdpy_add_functions(uintptr_t module);

#endif
