// SPDX-License-Identifier: MIT
/* The entries that a scan has ready, as Python objects. */

#include "module.h"

#include "base/array.h"
#include "job_results.h"
#include "tree/scan.h"

/* About a millisecond's work. */
#define ENOUGH_ENTRIES 2048

struct maker {
	PyObject *entry_type, *origin;
	int as_bytes;
	PyObject *directory;
};

static PyObject *to_record(const struct stat *status)
{
	if (!status)
		Py_RETURN_NONE;

	const struct batchdev_stat record = { .status = *status };

	return PyBytes_FromStringAndSize((const char *)&record, sizeof(record));
}

static PyObject *make(const struct maker *maker, const struct batchdev_entry *entry)
{
	PyObject *name = entry->name ? bdpy_path(entry->name, maker->as_bytes) : Py_NewRef(Py_None);

	if (entry->error)
		return Py_BuildValue("ONi", maker->directory, name, -entry->error);
	return PyObject_CallFunction(maker->entry_type, "ONiKNO", maker->directory, name,
				     entry->type, entry->inode, to_record(entry->status),
				     maker->origin);
}

/* Returns a list of entries and a list of failures. */
static PyObject *scan_ready_entries(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	struct maker maker = { 0 };
	bool is_first;

	if (!PyArg_ParseTuple(args, "O&OOp", bdpy_to_pointer, &scan, &maker.entry_type,
			      &maker.origin, &maker.as_bytes))
		return NULL;

	PyObject *lists = Py_BuildValue("[][]");

	for (int left = ENOUGH_ENTRIES; lists && left && bd_scan_take(scan, &entry, &is_first);
	     left--) {
		if (is_first || !maker.directory) {
			Py_XDECREF(maker.directory);
			maker.directory = bdpy_path(entry.directory, maker.as_bytes);
		}
		if (!maker.directory ||
		    !bdpy_append(PyTuple_GetItem(lists, entry.error != 0), make(&maker, &entry)))
			Py_CLEAR(lists);
	}
	Py_XDECREF(maker.directory);
	return lists;
}

/* The paths of a directory's entries are put together in one buffer. */
struct joiner {
	char *path;
	size_t start, capacity;
};

static PyObject *join(struct joiner *joiner, const struct batchdev_entry *entry, bool is_first,
		      bool as_bytes)
{
	const size_t name_length = strlen(entry->name);

	if (is_first)
		joiner->start = strlen(entry->directory);
	if (!BD_ARRAY_FIT(joiner->path, joiner->start + name_length, joiner->capacity))
		return PyErr_NoMemory();
	if (is_first) {
		memcpy(joiner->path, entry->directory, joiner->start);
		if (joiner->path[joiner->start - 1] != '/')
			joiner->path[joiner->start++] = '/';
	}
	memcpy(joiner->path + joiner->start, entry->name, name_length);
	return (as_bytes ? PyBytes_FromStringAndSize : PyUnicode_DecodeFSDefaultAndSize)(
		joiner->path, (Py_ssize_t)(joiner->start + name_length));
}

static int add_record(PyObject *records, const struct stat *status)
{
	const struct batchdev_stat record = { .status = *status };
	const Py_ssize_t size = PyByteArray_Size(records);

	if (size < 0 || PyByteArray_Resize(records, size + (Py_ssize_t)sizeof(record)))
		return -1;
	memcpy(PyByteArray_AsString(records) + size, &record, sizeof(record));
	return 0;
}

/* Adds to a list of paths, and to a bytearray unless that is None. Returns a list of failures. */
static PyObject *scan_ready_paths(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	struct maker maker = { 0 };
	struct joiner joiner = { 0 };
	PyObject *paths, *records;
	bool is_first, is_new_directory = true;

	if (!PyArg_ParseTuple(args, "O&O!Op", bdpy_to_pointer, &scan, &PyList_Type, &paths,
			      &records, &maker.as_bytes))
		return NULL;

	PyObject *failures = PyList_New(0);

	for (int left = ENOUGH_ENTRIES; failures && left && bd_scan_take(scan, &entry, &is_first);
	     left--) {
		PyObject *made;

		is_new_directory |= is_first;
		if (entry.error) {
			maker.directory = bdpy_path(entry.directory, maker.as_bytes);
			made = maker.directory ? make(&maker, &entry) : NULL;
			Py_XDECREF(maker.directory);
		} else {
			made = join(&joiner, &entry, is_new_directory, maker.as_bytes);
			is_new_directory = false;
		}
		if (!bdpy_append(entry.error ? failures : paths, made) ||
		    (records != Py_None && entry.status && add_record(records, entry.status)))
			Py_CLEAR(failures);
	}
	free(joiner.path);
	return failures;
}

PyMethodDef bdpy_scan_functions[] = {
	{ "scan_ready_entries", scan_ready_entries, METH_VARARGS, NULL },
	{ "scan_ready_paths", scan_ready_paths, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
