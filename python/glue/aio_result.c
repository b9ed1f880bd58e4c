// SPDX-License-Identifier: MIT

#include "aio_result.h"

#define NAMES_AT_ONCE 1024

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

		PyObject *entry = entry_of(call, record, name, type);
		const bool added = entry && !PyList_Append(call->names, entry);

		Py_XDECREF(entry);
		if (!added)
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

PyObject *bdpy_call_result(struct bdpy_call *call, PyObject *name, PyObject *extra)
{
	if (call->kind == BDPY_READ && call->result > call->number)
		call->result = -EFBIG;
	if (call->opened < 0 || call->result < 0)
		return failure_of(call, name, extra);

	PyObject *value = value_of(call, name, extra);

	/* A neighbour that blocks may keep the batch for long after. */
	if (value != Py_NotImplemented) {
		free(call->buffer);
		free(call->stats);
		call->buffer = NULL;
		call->stats = NULL;
	}
	return value;
}
