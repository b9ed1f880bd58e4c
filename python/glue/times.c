// SPDX-License-Identifier: MIT

#include "times.h"

#include <math.h>
#include <sys/stat.h>

#include "module.h"

#define BILLION 1000000000

/* Rounds down, as os.utime() does. */
static bool from_float(double seconds, struct batchdev_time *time)
{
	if (isnan(seconds)) {
		PyErr_SetString(PyExc_ValueError, "a time can't be NaN");
		return false;
	}
	if (seconds < -0x1p63 || seconds >= 0x1p63) {
		PyErr_SetString(PyExc_OverflowError, "a time is out of range");
		return false;
	}

	const time_t whole = (time_t)seconds;
	const double fraction = (seconds - (double)whole) * BILLION;
	const long part = (long)fraction - ((double)(long)fraction > fraction);

	*time = (struct batchdev_time){ whole - (part < 0), part < 0 ? part + BILLION : part };
	return true;
}

static bool from_seconds(PyObject *seconds, struct batchdev_time *time)
{
	if (PyFloat_Check(seconds))
		return from_float(PyFloat_AsDouble(seconds), time);
	*time = (struct batchdev_time){ .seconds = PyLong_AsLongLong(seconds) };
	return !PyErr_Occurred();
}

/* The count may not fit in 64 bits, though the seconds do. */
static bool from_nanoseconds(PyObject *nanoseconds, struct batchdev_time *time)
{
	PyObject *count = PyNumber_Index(nanoseconds);
	PyObject *billion = count ? PyLong_FromLong(BILLION) : NULL;
	PyObject *parts = billion ? PyNumber_Divmod(count, billion) : NULL;
	long long seconds = 0;
	long rest = 0;
	const bool converted = parts && PyArg_ParseTuple(parts, "Ll", &seconds, &rest);

	*time = (struct batchdev_time){ seconds, rest };
	Py_XDECREF(parts);
	Py_XDECREF(billion);
	Py_XDECREF(count);
	return converted;
}

bool bdpy_convert_times(PyObject *pair, bool in_nanoseconds, struct batchdev_time times[2])
{
	if (pair == Py_None) {
		times[0] = times[1] = (struct batchdev_time){ .nanoseconds = UTIME_NOW };
		return true;
	}
	if (!PyTuple_Check(pair) || PyTuple_Size(pair) != 2) {
		PyErr_Format(PyExc_TypeError,
			     "times must be an (atime, mtime) tuple or None, not %.100R", pair);
		return false;
	}
	for (int i = 0; i < 2; i++) {
		PyObject *time = PyTuple_GetItem(pair, i);

		if (!(in_nanoseconds ? from_nanoseconds : from_seconds)(time, &times[i]))
			return false;
	}
	return true;
}

static PyObject *pack_times(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct batchdev_time times[2];
	PyObject *pair;
	int in_nanoseconds;

	if (!PyArg_ParseTuple(args, "Op", &pair, &in_nanoseconds) ||
	    !bdpy_convert_times(pair, in_nanoseconds, times))
		return NULL;
	return PyBytes_FromStringAndSize((const char *)times, sizeof(times));
}

PyMethodDef bdpy_times_functions[] = {
	{ "pack_times", pack_times, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
