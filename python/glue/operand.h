/* SPDX-License-Identifier: MIT */
/* Check Python objects, and turn them into the arguments of ops. */
#ifndef BDPY_OPERAND_H
#define BDPY_OPERAND_H

#include <Python.h>
#include <batchdev/batch.h>

/* The base of what stands for an argument: an op, a column, or a place in memory. */
struct bdpy_operand {
	PyObject base;
	/* The one program that may use it, or NULL. */
	PyObject *program;
	/* An op's index, or else the argument itself. */
	long long value;
	bool is_op;
};

extern PyType_Spec bdpy_operand_spec;
extern PyMethodDef bdpy_operand_functions[];
extern PyTypeObject *bdpy_operand_type;

/* NULL, with no exception, if it is not one. */
struct bdpy_operand *bdpy_as_operand(PyObject *object);

/*
 * Convert an argument of an op of this program, or return -1 with an exception.
 * _batch/calls.py lists the kinds. What a path points into is appended to the list kept.
 */
int bdpy_convert(PyObject *object, char kind, PyObject *program, PyObject *kept,
		 struct batchdev_arg *arg);

#endif
