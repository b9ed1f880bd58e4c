/* SPDX-License-Identifier: MIT */
/* Make the object that a finished call's task is given. */
#ifndef BDPY_AIO_RESULT_H
#define BDPY_AIO_RESULT_H

#include "aio_call.h"

/*
 * The result, or the exception, for a call on this name. extra is a new name, or the class of a
 * scan's entries. A long listing gives NotImplemented until it has been asked often enough.
 */
PyObject *bdpy_call_result(struct bdpy_call *call, PyObject *name, PyObject *extra);

#endif
