// SPDX-License-Identifier: MIT
/* The files that a reader has ready, as Python objects. */

#include "module.h"

#include "job_results.h"
#include "jobs/read.h"

static bool add(const struct bdpy_results *results, Py_ssize_t index, const void *data,
		ssize_t size)
{
	if (size < 0)
		return bdpy_results_fail(results, index, (int)size);
	return bdpy_results_add_contents(results, index, PyBytes_FromStringAndSize(data, size));
}

static PyObject *add_ready_files(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct batchdev_reader *reader;
	struct bdpy_results results;
	Py_ssize_t index;
	const void *data;
	ssize_t size;

	if (!PyArg_ParseTuple(args, "O&O&n", bdpy_to_results, &results, bdpy_to_pointer, &reader,
			      &index))
		return NULL;
	while (index < PyList_Size(results.names) && bd_reader_take(reader, &data, &size)) {
		if (!add(&results, index++, data, size))
			return NULL;
	}
	Py_RETURN_NONE;
}

PyMethodDef bdpy_reader_functions[] = {
	{ "add_ready_files", add_ready_files, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
