// SPDX-License-Identifier: MIT
/* Listings as Python objects. */

#include "module.h"

#include "job_results.h"
#include "tree/walker.h"
#include "walk.h"

/* A few milliseconds' work. */
#define NAMES_PER_SIGNAL_CHECK 16384

static bool fill(const struct bdpy_walk *state, PyObject *names, PyObject *records)
{
	const struct batchdev_listing *listing = &state->listing;
	char *bytes = records == Py_None ? NULL : PyBytes_AsString(records);

	for (size_t index = 0; index < listing->count; index++) {
		PyObject *name = bdpy_path(listing->names[index], state->as_bytes);

		if (!name || PyList_SetItem(names, (Py_ssize_t)index, name))
			return false;
		if (bytes)
			memcpy(bytes + index * sizeof(*listing->stats), &listing->stats[index],
			       sizeof(*listing->stats));
		if ((index + 1) % NAMES_PER_SIGNAL_CHECK == 0 && PyErr_CheckSignals())
			return false;
	}
	return true;
}

static PyObject *walk_listing(PyObject *Py_UNUSED(module), PyObject *address)
{
	const struct bdpy_walk *state = PyLong_AsVoidPtr(address);

	if (!state)
		return NULL;

	const struct batchdev_listing *listing = &state->listing;
	const Py_ssize_t count = (Py_ssize_t)listing->count;
	PyObject *path = bdpy_path(listing->path, state->as_bytes);
	PyObject *names = path ? PyList_New(count) : NULL;
	PyObject *records = NULL, *taken = NULL;

	if (names && !state->wants_stats && !listing->failed_stats)
		records = Py_NewRef(Py_None);
	else if (names)
		records = PyBytes_FromStringAndSize(NULL, count * sizeof(*listing->stats));
	if (records && fill(state, names, records))
		taken = PyTuple_Pack(4, path, names, records,
				     listing->error || listing->failed_stats ? Py_True : Py_False);
	Py_XDECREF(path);
	Py_XDECREF(names);
	Py_XDECREF(records);
	return taken;
}

static PyObject *walk_next(PyObject *module, PyObject *address)
{
	struct bdpy_walk *state = PyLong_AsVoidPtr(address);

	if (!state)
		return NULL;
	state->run.report = (struct batchdev_report){ 0 };
	bdpy_run_begin(&state->run);

	PyThreadState *thread = PyEval_SaveThread();
	const int result = batchdev_walk_next(state->walk, &state->listing, &state->run.options);

	PyEval_RestoreThread(thread);
	if (bdpy_run_end(&state->run))
		return NULL;
	if (result <= 0)
		Py_RETURN_NONE;
	return walk_listing(module, address);
}

static PyObject *walk_closed_names(PyObject *Py_UNUSED(module), PyObject *args)
{
	const struct bdpy_walk *state;
	PyObject *listed;

	if (!PyArg_ParseTuple(args, "O&O!", bdpy_to_pointer, &state, &PyList_Type, &listed))
		return NULL;

	PyObject *closed = PySet_New(NULL);

	for (size_t index = 0; closed && index < state->listing.count; index++) {
		PyObject *name = PyList_GetItem(listed, (Py_ssize_t)index);

		if (!name || (!bd_walk_enters(state->walk, index) && PySet_Add(closed, name)))
			Py_CLEAR(closed);
	}
	return closed;
}

static PyObject *walk_choose(PyObject *Py_UNUSED(module), PyObject *args)
{
	const struct bdpy_walk *state;
	PyObject *names;

	if (!PyArg_ParseTuple(args, "O&O!", bdpy_to_pointer, &state, &PyTuple_Type, &names))
		return NULL;
	bd_walk_skip_all(state->walk);
	for (Py_ssize_t index = 0; index < PyTuple_Size(names); index++) {
		PyObject *name;

		if (!PyUnicode_FSConverter(PyTuple_GetItem(names, index), &name))
			return NULL;
		if (strchr(PyBytes_AsString(name), '/'))
			PyErr_Format(PyExc_ValueError, "names holds a path: %R", name);
		else if (bd_walk_enter(state->walk, PyBytes_AsString(name)))
			PyErr_NoMemory();
		Py_DECREF(name);
		if (PyErr_Occurred())
			return NULL;
	}
	Py_RETURN_NONE;
}

void bdpy_free_walk(struct bdpy_walk *state)
{
	batchdev_walk_free(state->walk);
}

PyMethodDef bdpy_walk_functions[] = {
	{ "walk_listing", walk_listing, METH_O, NULL },
	{ "walk_next", walk_next, METH_O, NULL },
	{ "walk_closed_names", walk_closed_names, METH_VARARGS, NULL },
	{ "walk_choose", walk_choose, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
