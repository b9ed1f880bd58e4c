/* SPDX-License-Identifier: MIT */
/* Times as os.utime() takes them. */
#ifndef BDPY_TIMES_H
#define BDPY_TIMES_H

#include <Python.h>
#include <batchdev/jobs.h>
#include <stdbool.h>

/* pair is None for now, or (atime, mtime). False with an exception set. */
bool bdpy_convert_times(PyObject *pair, bool in_nanoseconds, struct batchdev_time times[2]);

#endif
