// SPDX-License-Identifier: MIT
/* Listings as Python objects. A directory that was read ahead is taken with the GIL held. */

#include "module.h"

#include <fcntl.h>

#include "tree/walker.h"
#include "walk.h"

/* A few milliseconds' work. */
#define NAMES_PER_SIGNAL_CHECK 16384

int bdpy_walk_read(struct bdpy_walk *state, const struct batchdev_options *options)
{
	const int result = batchdev_walk_next(state->walk, &state->listing, options);

	state->waiting = result > 0;
	return result;
}

void bdpy_walk_end(struct bdpy_walk *state)
{
	batchdev_walk_free(state->walk);
	state->walk = NULL;
}

static PyObject *to_path(const struct bdpy_walk *state, const char *path)
{
	return state->as_bytes ? PyBytes_FromString(path) : PyUnicode_DecodeFSDefault(path);
}

static bool fill(const struct bdpy_walk *state, PyObject *names, PyObject *records)
{
	const struct batchdev_listing *listing = &state->listing;
	char *bytes = PyBytes_AsString(records);

	for (size_t index = 0; index < listing->count; index++) {
		PyObject *name = to_path(state, listing->names[index]);

		if (!name || PyList_SetItem(names, (Py_ssize_t)index, name))
			return false;
		memcpy(bytes + index * sizeof(*listing->stats), &listing->stats[index],
		       sizeof(*listing->stats));
		if ((index + 1) % NAMES_PER_SIGNAL_CHECK == 0 && PyErr_CheckSignals())
			return false;
	}
	return true;
}

static PyObject *walk_take(PyObject *module, PyObject *address)
{
	struct bdpy_walk *state = PyLong_AsVoidPtr(address);

	(void)module;
	if (!state)
		return NULL;
	/* After an error too, as bdpy_walk_read() gives it again. */
	if (!state->waiting && bd_walk_next_if_ready(state->walk, &state->listing) <= 0)
		Py_RETURN_NONE;
	state->waiting = false;

	const struct batchdev_listing *listing = &state->listing;
	const Py_ssize_t count = (Py_ssize_t)listing->count;
	PyObject *path = to_path(state, listing->path);
	PyObject *names = path ? PyList_New(count) : NULL;
	PyObject *records =
		names ? PyBytes_FromStringAndSize(NULL, count * sizeof(*listing->stats)) : NULL;
	PyObject *taken = NULL;

	if (records && fill(state, names, records))
		taken = PyTuple_Pack(4, path, names, records,
				     listing->error || listing->failed_stats ? Py_True : Py_False);
	Py_XDECREF(path);
	Py_XDECREF(names);
	Py_XDECREF(records);
	return taken;
}

static PyObject *walk_closed_names(PyObject *module, PyObject *args)
{
	unsigned long long address;
	PyObject *listed;

	(void)module;
	if (!PyArg_ParseTuple(args, "KO!", &address, &PyList_Type, &listed))
		return NULL;

	const struct bdpy_walk *state = (struct bdpy_walk *)(uintptr_t)address;
	PyObject *closed = PySet_New(NULL);

	for (size_t index = 0; closed && index < state->listing.count; index++) {
		PyObject *name = PyList_GetItem(listed, (Py_ssize_t)index);

		if (!name || (!bd_walk_enters(state->walk, index) && PySet_Add(closed, name)))
			Py_CLEAR(closed);
	}
	return closed;
}

static PyObject *walk_choose(PyObject *module, PyObject *args)
{
	unsigned long long address;
	PyObject *names;

	(void)module;
	if (!PyArg_ParseTuple(args, "KO!", &address, &PyTuple_Type, &names))
		return NULL;

	const struct bdpy_walk *state = (struct bdpy_walk *)(uintptr_t)address;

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

static int keep_first(void *context, const char *path, int error)
{
	struct bdpy_failure *first = context;

	if (!first->path)
		*first = (struct bdpy_failure){ strdup(path), error };
	return first->path ? 0 : -ENOMEM;
}

int bdpy_rmtree(const char *path, struct bdpy_failure *first,
		const struct batchdev_options *options)
{
	return batchdev_rmtree(AT_FDCWD, path, keep_first, first, options);
}

void bdpy_failure_end(struct bdpy_failure *failure)
{
	free(failure->path);
}

PyMethodDef bdpy_walk_functions[] = {
	{ "walk_take", walk_take, METH_O, NULL },
	{ "walk_closed_names", walk_closed_names, METH_VARARGS, NULL },
	{ "walk_choose", walk_choose, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
