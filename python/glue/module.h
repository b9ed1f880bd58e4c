/* SPDX-License-Identifier: MIT */
/*
 * cffi releases the GIL around every call, and beside a busy thread it takes 5 ms
 * to get it back. So quick work, and work on Python objects, is done by ordinary
 * built-in functions, which _native.pyi lists.
 */
#ifndef BDPY_MODULE_H
#define BDPY_MODULE_H

#include <Python.h>
#include <stdbool.h>

extern PyMethodDef bdpy_audit_functions[];
extern PyMethodDef bdpy_thread_functions[];
extern PyMethodDef bdpy_gil_functions[];
extern PyMethodDef bdpy_run_functions[];
extern PyMethodDef bdpy_results_functions[];
extern PyMethodDef bdpy_collector_functions[];
extern PyMethodDef bdpy_inputs_functions[];
extern PyMethodDef bdpy_stats_functions[];
extern PyMethodDef bdpy_times_functions[];
extern PyMethodDef bdpy_reader_functions[];
extern PyMethodDef bdpy_scan_functions[];
extern PyMethodDef bdpy_walk_functions[];

/* The type that owns a struct batchdev_batch. */
extern PyType_Spec bdpy_program_spec;
/* Call once, before any program runs. Returns 0 or a negative errno. */
int bdpy_program_watch_forks(void);

/* The init function that cffi writes, which build_extension.py renames. */
PyObject *bdpy_cffi_module(void);

/* PyGILState_Ensure(), for a thread that Python did not start. False if Python has ended. */
bool bdpy_enter_python(PyGILState_STATE *gil);

#endif
