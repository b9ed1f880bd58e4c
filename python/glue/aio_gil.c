// SPDX-License-Identifier: MIT
/*
 * A new thread locks the interpreter's list of threads before it has the GIL. Before
 * Python 3.12, the child of a fork at that instant hangs, so the two take turns.
 */

#include "module.h"

#include <pthread.h>

static pthread_mutex_t entrance = PTHREAD_MUTEX_INITIALIZER;

bool bdpy_enter_python(PyGILState_STATE *gil)
{
	pthread_mutex_lock(&entrance);

	const bool is_alive = Py_IsInitialized();

	if (is_alive)
		*gil = PyGILState_Ensure();
	pthread_mutex_unlock(&entrance);
	return is_alive;
}

static PyObject *close_entrance(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	PyThreadState *state = PyEval_SaveThread();

	pthread_mutex_lock(&entrance);
	PyEval_RestoreThread(state);
	Py_RETURN_NONE;
}

static PyObject *open_entrance(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	pthread_mutex_unlock(&entrance);
	Py_RETURN_NONE;
}

PyMethodDef bdpy_gil_functions[] = {
	{ "close_entrance", close_entrance, METH_NOARGS, NULL },
	{ "open_entrance", open_entrance, METH_NOARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
