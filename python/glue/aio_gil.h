/* SPDX-License-Identifier: MIT */
/* The GIL, for a thread that Python did not start. */
#ifndef BDPY_AIO_GIL_H
#define BDPY_AIO_GIL_H

#include <Python.h>
#include <stdbool.h>

/* As PyGILState_Ensure(). False if the interpreter has ended. */
bool bdpy_enter_python(PyGILState_STATE *gil);

#endif
