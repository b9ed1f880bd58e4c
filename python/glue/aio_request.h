/* SPDX-License-Identifier: MIT */
/* Between a tuple of requests and a batch, which points into it. */
#ifndef BDPY_AIO_REQUEST_H
#define BDPY_AIO_REQUEST_H

#include "aio_batch.h"

/* Fill in a zeroed batch. False with an exception set. It is to be freed either way. */
bool bdpy_batch_init(struct bdpy_batch *batch, PyObject *requests);
void bdpy_batch_free(struct bdpy_batch *batch);

/* The fields of a request, which is a tuple. */
enum {
	BDPY_KIND,
	BDPY_NAME,
	BDPY_PATH,
	BDPY_DIR_FD,
	BDPY_NUMBER,
	/* A new name, the class of a scan's entries, or whether a read stays beneath. */
	BDPY_EXTRA,
	BDPY_OTHER
};

#endif
