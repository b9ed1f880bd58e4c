// SPDX-License-Identifier: MIT

#include "aio_convert.h"

#include "job_results.h"

/* Or the starts of all slots would compete for the same few lines of cache. */
#define SLOT_STRIDE (BDPY_SLOT_SIZE + 576)
#define NAMES_AT_ONCE 1024

/* The fields of a request, which is a tuple. */
enum {
	KIND,
	NAME,
	PATH,
	DIR_FD,
	NUMBER,
	/* A new name, the class of a scan's entries, or whether a read stays beneath. */
	EXTRA,
	OTHER
};

static bool read_request(PyObject *request, struct bdpy_call *call)
{
	PyObject *other = PyTuple_GetItem(request, OTHER);

	if (!other)
		return false;
	call->kind = PyLong_AsLong(PyTuple_GetItem(request, KIND));
	call->path = PyBytes_AsString(PyTuple_GetItem(request, PATH));
	call->dir_fd = (int)PyLong_AsLong(PyTuple_GetItem(request, DIR_FD));
	call->number = PyLong_AsLongLong(PyTuple_GetItem(request, NUMBER));
	call->other = PyBytes_Check(other) ? PyBytes_AsString(other) : PyLong_AsVoidPtr(other);
	call->is_beneath = PyTuple_GetItem(request, EXTRA) == Py_True;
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

/* Python's files name themselves only if they can't be opened, as a directory can't. */
static bool names_file(const struct bdpy_call *call, int error)
{
	return (call->kind != BDPY_READ && call->kind != BDPY_WRITE) || call->opened < 0 ||
	       error == EISDIR || (error == EFBIG && call->kind == BDPY_READ);
}

static PyObject *failure_of(const struct bdpy_call *call, PyObject *name, PyObject *new_name)
{
	const int error = (int)-(call->opened < 0 ? call->opened : call->result);
	const bool is_named = names_file(call, error);

	if (error == ENOMEM && !is_named)
		return PyObject_CallNoArgs(PyExc_MemoryError);

	PyObject *text = PyUnicode_DecodeLocale(strerror(error), "surrogateescape");

	if (call->kind == BDPY_RENAME)
		return PyObject_CallFunction(PyExc_OSError, "iNOiO", error, text, name, 0,
					     new_name);
	if (is_named)
		return PyObject_CallFunction(PyExc_OSError, "iNO", error, text, name);
	return PyObject_CallFunction(PyExc_OSError, "iN", error, text);
}

static PyObject *text_like(PyObject *name, const char *text, size_t size)
{
	return PyUnicode_Check(name) ? PyUnicode_DecodeFSDefaultAndSize(text, (Py_ssize_t)size)
				     : PyBytes_FromStringAndSize(text, (Py_ssize_t)size);
}

static PyObject *entry_of(const struct bdpy_call *call, const struct dirent *record,
			  PyObject *directory, PyObject *type)
{
	PyObject *name = text_like(directory, record->d_name, strlen(record->d_name));

	if (call->kind == BDPY_LIST)
		return name;

	const struct batchdev_stat *stat =
		call->stats ? &call->stats[PyList_Size(call->names)] : NULL;

	/* The entry tries again if it is asked, and raises as os.DirEntry would. */
	if (stat && stat->error)
		stat = NULL;
	return PyObject_CallFunction(
		type, "ONiKN", directory, name,
		stat ? IFTODT(stat->status.st_mode) : record->d_type, record->d_ino,
		stat ? PyBytes_FromStringAndSize((const char *)stat, sizeof(*stat))
		     : Py_NewRef(Py_None));
}

static PyObject *listing_of(struct bdpy_call *call, const char *records, PyObject *name,
			    PyObject *type)
{
	if (!call->names && !(call->names = PyList_New(0)))
		return NULL;
	for (int left = NAMES_AT_ONCE; call->decoded < call->result; left--) {
		const struct dirent *record = (const void *)(records + call->decoded);

		if (!left)
			Py_RETURN_NOTIMPLEMENTED;
		call->decoded += record->d_reclen;
		if (bdpy_is_dots(record))
			continue;
		if (!bdpy_append(call->names, entry_of(call, record, name, type)))
			return NULL;
	}

	PyObject *names = call->names;

	call->names = NULL;
	return names;
}

static PyObject *value_of(struct bdpy_call *call, PyObject *name, PyObject *extra)
{
	const char *data = call->buffer ? call->buffer : call->slot;
	PyObject *large = call->large;

	call->large = NULL;
	switch (call->kind) {
	case BDPY_STAT:
		((struct batchdev_stat *)call->slot)->error = 0;
		return PyBytes_FromStringAndSize(data, sizeof(struct batchdev_stat));
	case BDPY_READ:
		return large ? large : PyBytes_FromStringAndSize(data, call->result);
	case BDPY_WRITE:
		return PyLong_FromLongLong(call->number);
	case BDPY_READLINK:
		return text_like(name, data, call->result);
	case BDPY_LIST:
	case BDPY_SCAN:
		return listing_of(call, data, name, extra);
	default:
		Py_RETURN_NONE;
	}
}

PyObject *bdpy_call_result(struct bdpy_call *call, PyObject *request)
{
	PyObject *name = PyTuple_GetItem(request, NAME), *extra = PyTuple_GetItem(request, EXTRA);

	if (call->kind == BDPY_READ && call->result > call->number)
		call->result = -EFBIG;
	if (call->opened < 0 || call->result < 0)
		return failure_of(call, name, extra);

	PyObject *value = value_of(call, name, extra);

	if (!value && PyErr_ExceptionMatches(PyExc_MemoryError)) {
		PyErr_Clear();
		value = PyObject_CallNoArgs(PyExc_MemoryError);
	}
	/* A neighbour that blocks may keep the batch for long after. */
	if (value != Py_NotImplemented) {
		free(call->buffer);
		free(call->stats);
		call->buffer = NULL;
		call->stats = NULL;
	}
	return value;
}
