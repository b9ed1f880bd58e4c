// SPDX-License-Identifier: MIT
/* The entries that a scan has ready, as Python objects. */

#include "module.h"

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
static PyObject *scan_ready_entries(PyObject *module, PyObject *args)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	struct maker maker = { 0 };
	bool is_first;

	(void)module;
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

		PyObject *made = maker.directory ? make(&maker, &entry) : NULL;

		if (!made || PyList_Append(PyTuple_GetItem(lists, entry.error != 0), made))
			Py_CLEAR(lists);
		Py_XDECREF(made);
	}
	Py_XDECREF(maker.directory);
	return lists;
}

PyMethodDef bdpy_scan_functions[] = {
	{ "scan_ready_entries", scan_ready_entries, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
