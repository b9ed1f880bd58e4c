/* SPDX-License-Identifier: MIT */
/*
 * Python's own header, mended so that any Python builds an extension that 3.10 can run.
 * From 3.12 these objects are immortal, and its macros return them with no new reference,
 * even when asked for an older ABI.
 */
#include_next <Python.h>

#undef Py_RETURN_FALSE
#undef Py_RETURN_NONE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_TRUE
#define Py_RETURN_FALSE return Py_NewRef(Py_False)
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
