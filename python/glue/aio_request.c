// SPDX-License-Identifier: MIT

#include "aio_request.h"

/* Or the starts of all slots would compete for the same few lines of cache. */
#define SLOT_STRIDE (BDPY_SLOT_SIZE + 576)

static bool read_request(PyObject *request, struct bdpy_call *call)
{
	PyObject *other = PyTuple_GetItem(request, BDPY_OTHER);

	if (!other)
		return false;
	call->kind = PyLong_AsLong(PyTuple_GetItem(request, BDPY_KIND));
	call->path = PyBytes_AsString(PyTuple_GetItem(request, BDPY_PATH));
	call->dir_fd = (int)PyLong_AsLong(PyTuple_GetItem(request, BDPY_DIR_FD));
	call->number = PyLong_AsLongLong(PyTuple_GetItem(request, BDPY_NUMBER));
	call->other = PyBytes_Check(other) ? PyBytes_AsString(other) : PyLong_AsVoidPtr(other);
	call->is_beneath = PyTuple_GetItem(request, BDPY_EXTRA) == Py_True;
	call->result = -ECANCELED;
	return !PyErr_Occurred();
}

static size_t slot_size(enum bdpy_call_kind kind)
{
	if (kind == BDPY_READ || kind == BDPY_LIST || kind == BDPY_SCAN)
		return SLOT_STRIDE;
	if (kind == BDPY_READLINK)
		return PATH_MAX;
	return kind == BDPY_STAT ? sizeof(struct batchdev_stat) : 0;
}

bool bdpy_batch_init(struct bdpy_batch *batch, PyObject *requests)
{
	const size_t count = PyTuple_Size(requests);
	struct bdpy_call *calls = batch->calls = calloc(count, sizeof(*calls));
	size_t size = 0;

	if (!calls)
		return PyErr_NoMemory();
	batch->count = count;
	for (size_t index = 0; index < count; index++) {
		if (!read_request(PyTuple_GetItem(requests, (Py_ssize_t)index), &calls[index]))
			return false;
		size += slot_size(calls[index].kind);
	}
	batch->spill = batch->slots = malloc(size + BDPY_SLOT_SIZE);
	if (!batch->slots)
		return PyErr_NoMemory();
	for (size_t index = 0; index < count; index++) {
		calls[index].slot = batch->spill;
		batch->spill += slot_size(calls[index].kind);
	}
	return true;
}

void bdpy_batch_free(struct bdpy_batch *batch)
{
	for (size_t index = 0; index < batch->count; index++) {
		free(batch->calls[index].buffer);
		free(batch->calls[index].stats);
		Py_XDECREF(batch->calls[index].large);
		Py_XDECREF(batch->calls[index].names);
	}
	free(batch->calls);
	free(batch->slots);
}
