// SPDX-License-Identifier: MIT

#include "module.h"

#include "operand.h"
#include "signals.h"

/*
 * Signal handlers and callbacks take the GIL with PyGILState_Ensure(), which knows only the
 * main interpreter. A later import copies the module and skips PyInit__native(), so the
 * package asks too.
 */
static PyObject *require_main_interpreter(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	if (PyInterpreterState_GetID(PyInterpreterState_Get()) == 0)
		Py_RETURN_NONE;
	return PyErr_Format(PyExc_ImportError,
			    "batchdev does not support subinterpreters: use the main interpreter");
}

static PyMethodDef functions[] = {
	{ "require_main_interpreter", require_main_interpreter, METH_NOARGS, NULL },
	{ NULL, NULL, 0, NULL },
};

static PyMethodDef *const tables[] = {
	functions,
	bdpy_run_functions,
	bdpy_operand_functions,
	bdpy_results_functions,
	bdpy_collector_functions,
	bdpy_inputs_functions,
	bdpy_stats_functions,
	bdpy_walk_functions,
	bdpy_scan_functions,
	bdpy_audit_functions,
	bdpy_thread_functions,
	bdpy_gil_functions,
	bdpy_times_functions,
	bdpy_reader_functions,
};

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
	PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);

	if (type && PyModule_AddType(module, type))
		Py_CLEAR(type);
	return type;
}

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *allowed = require_main_interpreter(NULL, NULL);

	if (!allowed)
		return NULL;
	Py_DECREF(allowed);
	if (bdpy_program_watch_forks())
		return PyErr_NoMemory();

	PyObject *module = bdpy_cffi_module();

	if (!module || bdpy_signals_init())
		return NULL;
	for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++) {
		if (PyModule_AddFunctions(module, tables[i]))
			return NULL;
	}
	bdpy_operand_type = add_type(module, &bdpy_operand_spec);
	return bdpy_operand_type && add_type(module, &bdpy_program_spec) ? module : NULL;
}
