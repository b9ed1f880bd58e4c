// SPDX-License-Identifier: MIT

#include "operand.h"

#include <structmember.h>

PyTypeObject *bdpy_operand_type;

static void free_operand(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	Py_CLEAR(((struct bdpy_operand *)self)->program);
	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF(type);
}

static PyMemberDef members[] = {
	{ "_program", T_OBJECT, offsetof(struct bdpy_operand, program), 0, NULL },
	{ "_value", T_LONGLONG, offsetof(struct bdpy_operand, value), 0, NULL },
	{ NULL, 0, 0, 0, NULL },
};

PyType_Spec bdpy_operand_spec = {
	.name = "batchdev._native.Operand",
	.basicsize = sizeof(struct bdpy_operand),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, free_operand },
				  { Py_tp_members, members },
				  { 0, NULL } },
};

struct bdpy_operand *bdpy_as_operand(PyObject *object)
{
	if (PyLong_CheckExact(object) || !PyObject_TypeCheck(object, bdpy_operand_type))
		return NULL;
	return (struct bdpy_operand *)object;
}

static int convert_path(PyObject *object, PyObject *kept, int64_t *word)
{
	PyObject *encoded;

	if (!PyUnicode_FSConverter(object, &encoded))
		return -1;

	const int error = PyList_Append(kept, encoded);

	*word = (intptr_t)PyBytes_AsString(encoded);
	Py_DECREF(encoded);
	return error;
}

static bool fits(int64_t value, char kind)
{
	switch (kind) {
	case 'd':
	case 'i':
		return value == (int32_t)value;
	case 'u':
		return value == (uint32_t)value;
	default:
		return true;
	}
}

static int convert_integer(PyObject *integer, char kind, int64_t *word)
{
	int overflow;

	*word = PyLong_AsLongLongAndOverflow(integer, &overflow);
	if (overflow > 0 && kind == 'x') {
		*word = (int64_t)PyLong_AsUnsignedLongLong(integer);
		return PyErr_Occurred() ? -1 : 0;
	}
	if (overflow || !fits(*word, kind)) {
		PyErr_Format(PyExc_OverflowError, "%R is out of range for this argument", integer);
		return -1;
	}
	if (kind == 'n' && *word < 0) {
		PyErr_Format(PyExc_ValueError, "a size can't be negative, as %R is", integer);
		return -1;
	}
	return 0;
}

static int convert_constant(PyObject *object, char kind, PyObject *kept, int64_t *word)
{
	if (kind == 'p')
		return convert_path(object, kept, word);
	if (kind == 'a' && PyBytes_CheckExact(object)) {
		*word = (intptr_t)PyBytes_AsString(object);
		return 0;
	}
	if (PyLong_Check(object))
		return convert_integer(object, kind, word);
	if (kind == 'd' && !PyIndex_Check(object)) {
		*word = PyObject_AsFileDescriptor(object);
		return *word < 0 ? -1 : 0;
	}

	PyObject *integer = PyNumber_Index(object);
	const int error = integer ? convert_integer(integer, kind, word) : -1;

	Py_XDECREF(integer);
	return error;
}

int bdpy_convert(PyObject *object, char kind, PyObject *program, PyObject *kept,
		 struct batchdev_arg *arg)
{
	const struct bdpy_operand *operand = bdpy_as_operand(object);

	*arg = batchdev_int(0);
	if (!operand || (kind == 'p' && operand->is_op))
		return convert_constant(object, kind, kept, &arg->value);
	if (operand->program != program) {
		PyErr_Format(PyExc_ValueError, "%R belongs to another batch", object);
		return -1;
	}
	*arg = operand->is_op ? batchdev_ref((int)operand->value) : batchdev_int(operand->value);
	return 0;
}

static int pack(PyObject *items, Py_ssize_t count, char kind, PyObject *kept, int64_t *words)
{
	for (Py_ssize_t row = 0; row < count; row++) {
		PyObject *item = PyIter_Next(items);
		const int error = item ? convert_constant(item, kind, kept, &words[row]) : -1;

		Py_XDECREF(item);
		if (error || (row % 4096 == 0 && PyErr_CheckSignals()))
			return -1;
	}
	return 0;
}

/* It takes an iterator, which is left at the item that was refused. */
static PyObject *pack_column(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *items, *kept;
	Py_ssize_t count;
	int kind;

	if (!PyArg_ParseTuple(args, "O!nCO!", &PyTupleIter_Type, &items, &count, &kind,
			      &PyList_Type, &kept))
		return NULL;

	PyObject *words = PyBytes_FromStringAndSize(NULL, count * sizeof(int64_t));

	if (words && pack(items, count, (char)kind, kept, (int64_t *)PyBytes_AsString(words)))
		Py_CLEAR(words);
	return words;
}

PyMethodDef bdpy_operand_functions[] = {
	{ "pack_column", pack_column, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
