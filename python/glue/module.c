// SPDX-License-Identifier: MIT

#include "module.h"

static PyMethodDef *const tables[] = {
	bdpy_run_functions,
	bdpy_jobs_functions,
	bdpy_slices_functions,
	bdpy_stats_functions,
};

int bdpy_add_functions(uintptr_t module)
{
	const PyGILState_STATE gil = PyGILState_Ensure();
	int error = 0;

	for (size_t i = 0; !error && i < sizeof(tables) / sizeof(tables[0]); i++)
		error = PyModule_AddFunctions((PyObject *)module, tables[i]);
	PyErr_Clear();
	PyGILState_Release(gil);
	return error;
}
