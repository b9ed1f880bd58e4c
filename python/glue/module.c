// SPDX-License-Identifier: MIT

#include "module.h"

#include "operand.h"
#include "program.h"

static PyMethodDef *const tables[] = {
	bdpy_run_functions,    bdpy_operand_functions,	  bdpy_jobs_functions,
	bdpy_slices_functions, bdpy_stats_functions,	  bdpy_walk_functions,
	bdpy_audit_functions,  bdpy_item_types_functions,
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
	PyObject *module = bdpy_cffi_module();

	for (size_t i = 0; module && i < sizeof(tables) / sizeof(tables[0]); i++) {
		if (PyModule_AddFunctions(module, tables[i]))
			return NULL;
	}
	bdpy_operand_type = module ? add_type(module, &bdpy_operand_spec) : NULL;
	return bdpy_operand_type && add_type(module, &bdpy_program_spec) ? module : NULL;
}
