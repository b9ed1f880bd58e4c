/* SPDX-License-Identifier: MIT */
/* What the jobs give back: a list with a value or an OSError for each item. */
#ifndef BDPY_JOB_RESULTS_H
#define BDPY_JOB_RESULTS_H

#include <Python.h>
#include <stdbool.h>

struct bdpy_results {
	/* The filename of each item of this input batch. */
	PyObject *names;
	/* Lists over all input batches: each result, and the first that is an error. */
	PyObject *values, *failures;
};

/* Converters for PyArg_ParseTuple(): from (names, values, failures), and from an address. */
int bdpy_to_results(PyObject *triple, void *results);
int bdpy_to_pointer(PyObject *number, void *pointer);

static inline PyObject *bdpy_path(const char *path, bool as_bytes)
{
	return as_bytes ? PyBytes_FromString(path) : PyUnicode_DecodeFSDefault(path);
}

/* The OSError subclass for a negative errno. A tuple of two paths gives filename2 too. */
PyObject *bdpy_os_error(int error, PyObject *filename);

/* Takes the reference to object, which may be NULL. False with an exception set. */
static inline bool bdpy_append(PyObject *list, PyObject *object)
{
	const bool kept = object && !PyList_Append(list, object);

	Py_XDECREF(object);
	return kept;
}

/* As bdpy_append(), but contents that memory was too short to make are the item's failure. */
bool bdpy_results_add_contents(const struct bdpy_results *results, Py_ssize_t index,
			       PyObject *contents);
bool bdpy_results_fail(const struct bdpy_results *results, Py_ssize_t index, int error);

#endif
