// SPDX-License-Identifier: MIT
/* Items and columns of a bytes or bytearray that holds struct batchdev_stat records. */

#include "module.h"

#include <batchdev/jobs.h>

#include "job_results.h"

#define NS_PER_SECOND 1000000000L

enum kind {
	WORD,
	UNSIGNED,
	SIGNED,
	SECONDS,
	NANOSECONDS,
	ERRNO
};

struct field {
	const char *name;
	enum kind kind;
	size_t offset;
};

#define AT(member) offsetof(struct batchdev_stat, member)
#define INTEGER(name, kind) \
#name, sizeof(((struct stat *)0)->name) == sizeof(uint32_t) ? WORD : (kind), AT(status.name)

/* In the order in which os.stat_result takes them, and then one that it lacks. */
static const struct field fields[] = {
	{ INTEGER(st_mode, SIGNED) },
	{ INTEGER(st_ino, UNSIGNED) },
	{ INTEGER(st_dev, UNSIGNED) },
	{ INTEGER(st_nlink, SIGNED) },
	{ INTEGER(st_uid, SIGNED) },
	{ INTEGER(st_gid, SIGNED) },
	{ INTEGER(st_size, SIGNED) },
	{ INTEGER(st_atim.tv_sec, SIGNED) },
	{ INTEGER(st_mtim.tv_sec, SIGNED) },
	{ INTEGER(st_ctim.tv_sec, SIGNED) },
	{ "st_atime", SECONDS, AT(status.st_atim) },
	{ "st_mtime", SECONDS, AT(status.st_mtim) },
	{ "st_ctime", SECONDS, AT(status.st_ctim) },
	{ "st_atime_ns", NANOSECONDS, AT(status.st_atim) },
	{ "st_mtime_ns", NANOSECONDS, AT(status.st_mtim) },
	{ "st_ctime_ns", NANOSECONDS, AT(status.st_ctim) },
	{ INTEGER(st_blksize, SIGNED) },
	{ INTEGER(st_blocks, SIGNED) },
	{ INTEGER(st_rdev, UNSIGNED) },
	{ "errno", ERRNO, AT(error) },
};

#define FIELD_COUNT (sizeof(fields) / sizeof(fields[0]))

union cell {
	int64_t integer;
	double real;
};

struct records {
	const struct batchdev_stat *first;
	Py_ssize_t count;
};

static int to_records(PyObject *object, void *address)
{
	struct records *records = address;
	const bool is_bytes = PyBytes_Check(object);

	if (!is_bytes && !PyByteArray_Check(object)) {
		PyErr_SetString(PyExc_TypeError, "records must be bytes or bytearray");
		return 0;
	}
	records->first =
		(const void *)(is_bytes ? PyBytes_AsString(object) : PyByteArray_AsString(object));
	records->count = Py_SIZE(object) / sizeof(struct batchdev_stat);
	return 1;
}

/* False if it does not fit: nanoseconds do so only from the year 1678 to 2261. */
static inline bool read_cell(const struct batchdev_stat *record, const struct field *field,
			     union cell *cell)
{
	const void *source = (const char *)record + field->offset;
	const struct timespec *time = source;

	switch (field->kind) {
	case WORD:
		cell->integer = *(const uint32_t *)source;
		return true;
	case SECONDS: {
		/* Rounded before the sum, as in os.stat(). On arm64 the compiler would fuse the
		 * two. */
		const volatile double fraction = 1e-9 * (double)time->tv_nsec;

		cell->real = (double)time->tv_sec + fraction;
		return true;
	}
	case NANOSECONDS:
		return !__builtin_mul_overflow(time->tv_sec, NS_PER_SECOND, &cell->integer) &&
		       !__builtin_add_overflow(cell->integer, time->tv_nsec, &cell->integer);
	case ERRNO:
		cell->integer = -record->error;
		return true;
	default:
		cell->integer = *(const int64_t *)source;
		return true;
	}
}

static PyObject *long_nanoseconds(const struct timespec *time)
{
	PyObject *seconds = PyLong_FromLong(time->tv_sec);
	PyObject *whole =
		seconds ? PyObject_CallMethod(seconds, "__mul__", "l", NS_PER_SECOND) : NULL;
	PyObject *sum = whole ? PyObject_CallMethod(whole, "__add__", "l", time->tv_nsec) : NULL;

	Py_XDECREF(seconds);
	Py_XDECREF(whole);
	return sum;
}

static PyObject *value_of(const struct batchdev_stat *record, const struct field *field)
{
	union cell cell;

	if (!read_cell(record, field, &cell))
		return long_nanoseconds((const void *)((const char *)record + field->offset));
	if (field->kind == SECONDS)
		return PyFloat_FromDouble(cell.real);
	return field->kind == UNSIGNED ? PyLong_FromUnsignedLongLong(cell.integer)
				       : PyLong_FromLongLong(cell.integer);
}

static PyObject *error_of(const struct batchdev_stat *record, PyObject *filenames, PyObject *index)
{
	PyObject *filename = PyObject_GetItem(filenames, index);
	PyObject *error = filename ? bdpy_os_error(record->error, filename) : NULL;

	Py_XDECREF(filename);
	return error;
}

static PyObject *stat_item(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *type, *filenames, *values, *item;
	struct records records;
	Py_ssize_t index;

	if (!PyArg_ParseTuple(args, "OO&On", &type, to_records, &records, &filenames, &index))
		return NULL;
	if (index < 0 || index >= records.count)
		return PyErr_Format(PyExc_IndexError, "Stats index out of range");

	const struct batchdev_stat record = records.first[index];

	if (record.error)
		return error_of(&record, filenames, PyTuple_GetItem(args, 3));
	values = PyTuple_New(FIELD_COUNT - 1);
	for (size_t i = 0; values && i < FIELD_COUNT - 1; i++) {
		PyObject *value = value_of(&record, &fields[i]);

		if (!value || PyTuple_SetItem(values, i, value))
			Py_CLEAR(values);
	}
	item = values ? PyObject_CallFunctionObjArgs(type, values, NULL) : NULL;
	Py_XDECREF(values);
	return item;
}

static PyObject *stat_field(PyObject *Py_UNUSED(module), PyObject *name)
{
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		const enum kind kind = fields[i].kind;
		const int integer = kind == UNSIGNED ? 'Q' : 'q';

		if (!PyUnicode_CompareWithASCIIString(name, fields[i].name))
			return Py_BuildValue("nC", i, kind == SECONDS ? 'd' : integer);
	}
	return PyErr_Format(PyExc_ValueError, "no stat field is named %R", name);
}

static PyObject *stat_column(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct records records;
	unsigned char number;

	if (!PyArg_ParseTuple(args, "O&b", to_records, &records, &number))
		return NULL;

	const struct field field = fields[number % FIELD_COUNT];
	PyObject *column = PyBytes_FromStringAndSize(NULL, records.count * sizeof(union cell));

	if (!column)
		return NULL;

	union cell *cells = (void *)PyBytes_AsString(column);

	for (Py_ssize_t i = 0; i < records.count; i++) {
		if (!read_cell(&records.first[i], &field, &cells[i])) {
			Py_DECREF(column);
			return PyErr_Format(PyExc_OverflowError,
					    "%s of item %zd does not fit 64 bits", field.name, i);
		}
	}
	return column;
}

/* Unlike bytearray's own methods, this does not fill the new records. */
static PyObject *stat_room(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *records;
	Py_ssize_t count;

	if (!PyArg_ParseTuple(args, "Yn", &records, &count))
		return NULL;

	const Py_ssize_t size = PyByteArray_Size(records);

	if (PyByteArray_Resize(records, size + count * sizeof(struct batchdev_stat)))
		return NULL;
	return PyLong_FromVoidPtr(PyByteArray_AsString(records) + size);
}

static PyObject *stat_failures(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *names, *filenames;
	struct records records;

	if (!PyArg_ParseTuple(args, "O&O!O!", to_records, &records, &PyList_Type, &names,
			      &PyDict_Type, &filenames))
		return NULL;

	const Py_ssize_t first = records.count - PyList_Size(names);

	for (Py_ssize_t i = first; i < records.count; i++) {
		if (!records.first[i].error)
			continue;

		PyObject *index = PyLong_FromSsize_t(i);
		const bool added = index && !PyDict_SetItem(filenames, index,
							    PyList_GetItem(names, i - first));

		Py_XDECREF(index);
		if (!added)
			return NULL;
	}
	Py_RETURN_NONE;
}

PyMethodDef bdpy_stats_functions[] = {
	{ "stat_room", stat_room, METH_VARARGS, NULL },
	{ "stat_failures", stat_failures, METH_VARARGS, NULL },
	{ "stat_item", stat_item, METH_VARARGS, NULL },
	{ "stat_field", stat_field, METH_O, NULL },
	{ "stat_column", stat_column, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
