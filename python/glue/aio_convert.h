/* SPDX-License-Identifier: MIT */
/* From a tuple of requests to a batch, which points into it, and from outcomes to objects. */
#ifndef BDPY_AIO_CONVERT_H
#define BDPY_AIO_CONVERT_H

#include "aio_batch.h"

/* Fill in a zeroed batch. False with an exception set. It is to be freed either way. */
bool bdpy_batch_init(struct bdpy_batch *batch, PyObject *requests);
void bdpy_batch_free(struct bdpy_batch *batch);

/* A value or an exception. A long listing gives NotImplemented until asked often enough. */
PyObject *bdpy_call_result(struct bdpy_call *call, PyObject *request);

#endif
