// SPDX-License-Identifier: MIT

#include "job_results.h"

#include <batchdev/jobs.h>

#include "module.h"

static int set_filenames(PyObject *error, PyObject *name)
{
	if (!PyTuple_Check(name))
		return PyObject_SetAttrString(error, "filename", name);

	PyObject *second = PyTuple_GetItem(name, 1);

	if ((PyUnicode_Check(second) || PyBytes_Check(second)) &&
	    PyObject_SetAttrString(error, "filename2", second))
		return -1;
	return PyObject_SetAttrString(error, "filename", PyTuple_GetItem(name, 0));
}

PyObject *bdpy_os_error(int error, PyObject *filename)
{
	PyObject *made =
		PyObject_CallFunction(PyExc_OSError, "iN", -error,
				      PyUnicode_DecodeLocale(strerror(-error), "surrogateescape"));

	/* As an argument, BlockingIOError would take a descriptor for a count of bytes written. */
	if (made && set_filenames(made, filename))
		Py_CLEAR(made);
	return made;
}

bool bdpy_results_fail(const struct bdpy_results *results, Py_ssize_t index, int error)
{
	PyObject *failure = bdpy_os_error(error, PyList_GetItem(results->names, index));

	if (failure && !PyList_Size(results->failures) && PyList_Append(results->failures, failure))
		Py_CLEAR(failure);
	return bdpy_append(results->values, failure);
}

bool bdpy_results_add_contents(const struct bdpy_results *results, Py_ssize_t index,
			       PyObject *contents)
{
	if (contents || !PyErr_ExceptionMatches(PyExc_MemoryError))
		return bdpy_append(results->values, contents);
	PyErr_Clear();
	return bdpy_results_fail(results, index, -ENOMEM);
}

int bdpy_to_results(PyObject *triple, void *results)
{
	struct bdpy_results *to = results;

	return PyArg_ParseTuple(triple, "O!O!O!", &PyList_Type, &to->names, &PyList_Type,
				&to->values, &PyList_Type, &to->failures);
}

int bdpy_to_pointer(PyObject *number, void *pointer)
{
	*(void **)pointer = PyLong_AsVoidPtr(number);
	return !PyErr_Occurred();
}

static PyObject *add_errors(PyObject *Py_UNUSED(module), PyObject *args)
{
	const struct batchdev_file *files = NULL;
	struct bdpy_results results;
	const int *errors;

	if (!PyArg_ParseTuple(args, "O&O&|O&", bdpy_to_results, &results, bdpy_to_pointer, &errors,
			      bdpy_to_pointer, &files))
		return NULL;
	for (Py_ssize_t i = 0, count = PyList_Size(results.names); i < count; i++) {
		if (errors[i]
			    ? !bdpy_results_fail(&results, i, errors[i])
			    : !bdpy_append(results.values, files ? PyLong_FromSize_t(files[i].size)
								 : Py_NewRef(Py_None)))
			return NULL;
	}
	Py_RETURN_NONE;
}

static PyObject *add_counts(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct bdpy_results results;
	const ssize_t *counts;

	if (!PyArg_ParseTuple(args, "O&O&", bdpy_to_results, &results, bdpy_to_pointer, &counts))
		return NULL;
	for (Py_ssize_t i = 0, count = PyList_Size(results.names); i < count; i++) {
		if (counts[i] < 0 ? !bdpy_results_fail(&results, i, (int)counts[i])
				  : !bdpy_append(results.values, PyLong_FromSsize_t(counts[i])))
			return NULL;
	}
	Py_RETURN_NONE;
}

PyMethodDef bdpy_results_functions[] = {
	{ "add_errors", add_errors, METH_VARARGS, NULL },
	{ "add_counts", add_counts, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
