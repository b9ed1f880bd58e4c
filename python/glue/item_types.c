// SPDX-License-Identifier: MIT
/* set(map(type, items)), several times cheaper where neighbours are of one type. */

#include "module.h"

static PyObject *types_of(PyObject *module, PyObject *items)
{
	PyObject *iterator = PyObject_GetIter(items);
	PyObject *types = iterator ? PySet_New(NULL) : NULL;
	PyObject *item, *last = NULL;

	(void)module;
	while (types && (item = PyIter_Next(iterator))) {
		PyObject *type = (PyObject *)Py_TYPE(item);

		if (type != last && PySet_Add(types, type))
			Py_CLEAR(types);
		last = type;
		Py_DECREF(item);
	}
	Py_XDECREF(iterator);
	if (PyErr_Occurred())
		Py_CLEAR(types);
	return types;
}

PyMethodDef bdpy_item_types_functions[] = {
	{ "types_of", types_of, METH_O, NULL },
	{ NULL, NULL, 0, NULL },
};
