// SPDX-License-Identifier: MIT

#include "job_results.h"

PyObject *bdpy_os_error(int error, PyObject *filename)
{
	PyObject *made =
		PyObject_CallFunction(PyExc_OSError, "iN", -error,
				      PyUnicode_DecodeLocale(strerror(-error), "surrogateescape"));

	/* As an argument, BlockingIOError would take a descriptor for a count of bytes written. */
	if (made && PyObject_SetAttrString(made, "filename", filename))
		Py_CLEAR(made);
	return made;
}

bool bdpy_results_add(const struct bdpy_results *results, PyObject *value)
{
	const bool added = value && !PyList_Append(results->values, value);

	Py_XDECREF(value);
	return added;
}

bool bdpy_results_fail(const struct bdpy_results *results, Py_ssize_t index, int error)
{
	PyObject *failure = bdpy_os_error(error, PyList_GetItem(results->names, index));

	if (failure && !PyList_Size(results->failures) && PyList_Append(results->failures, failure))
		Py_CLEAR(failure);
	return bdpy_results_add(results, failure);
}
