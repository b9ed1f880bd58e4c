// SPDX-License-Identifier: MIT
/* Tell whether any audit hook (PEP 578) exists, so that events cost nothing without one. */

#include "module.h"

/* Every Python that we support exports it, though the limited API lists it only from 3.13. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
PyAPI_FUNC(int) PySys_Audit(const char *event, const char *format, ...);

static PyObject *note_and_fail(void *asked)
{
	*(bool *)asked = true;
	return PyErr_Format(PyExc_RuntimeError, "not an event");
}

/*
 * Python builds an event's arguments only if there is a hook to give them to.
 * Failing to build them keeps the question itself from the hooks.
 */
static PyObject *audit_hooked(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	bool asked = false;

	if (PySys_Audit("batchdev.hooked", "O&", note_and_fail, &asked))
		PyErr_Clear();
	return PyBool_FromLong(asked);
}

PyMethodDef bdpy_audit_functions[] = {
	{ "audit_hooked", audit_hooked, METH_NOARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
