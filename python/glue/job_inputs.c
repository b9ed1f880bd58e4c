// SPDX-License-Identifier: MIT
/*
 * Taking a job's items from an iterator, an input batch at a time. That is a tuple: each
 * item's filename, a bytearray with the array that the library takes, the objects that
 * this array points into, and the exception that ended the input batch early, or None.
 * An item of two paths, or of a path and its mode or times, has a tuple of both for a name.
 */

#include "module.h"

#include <batchdev/jobs.h>

#include "job_results.h"
#include "times.h"

/* An input batch ends once it has this much to write. */
#define MOST_BYTES ((Py_ssize_t)16 << 20)

struct input {
	PyObject *names, *table, *kept;
	Py_ssize_t bytes;
	/* The second argument of the function that takes it. */
	PyObject *aid;
};

static const char *encode(struct input *input, PyObject *name)
{
	PyObject *bytes = PyBytes_Check(name) ? name : PyUnicode_EncodeFSDefault(name);

	if (bytes != name && !bdpy_append(input->kept, bytes))
		return NULL;

	const char *path = PyBytes_AsString(bytes);

	if (strlen(path) == (size_t)Py_SIZE(bytes))
		return path;
	PyErr_Format(PyExc_ValueError, "embedded null byte in %R", name);
	return NULL;
}

/* name is str or bytes, and must be kept. NULL with an exception set. */
static inline const char *path_of(struct input *input, PyObject *name)
{
	Py_ssize_t size;
	const char *text = PyUnicode_CheckExact(name) ? PyUnicode_AsUTF8AndSize(name, &size) : NULL;

	/* An ASCII name is the same in every encoding, so it is used where it lies. */
	if (text && size == PyUnicode_GetLength(name) && strlen(text) == (size_t)size)
		return text;
	PyErr_Clear();
	return encode(input, name);
}

static inline __attribute__((always_inline)) bool convert_path(struct input *input, PyObject *item,
							       void *entry)
{
	PyObject *name = PyUnicode_CheckExact(item) ? Py_NewRef(item) : PyOS_FSPath(item);

	return bdpy_append(input->names, name) && (*(const char **)entry = path_of(input, name));
}

/* The aid gives (owner, address, size). Data so large ends its input batch, so it needs no copy. */
static bool pin_data(struct input *input, PyObject *view, struct batchdev_file *file)
{
	PyObject *pinned = PyObject_CallFunctionObjArgs(input->aid, view, NULL), *owner;
	unsigned long long address;
	Py_ssize_t size;

	if (!bdpy_append(input->kept, pinned) ||
	    !PyArg_ParseTuple(pinned, "OKn", &owner, &address, &size))
		return false;
	file->data = (const void *)(uintptr_t)address;
	file->size = size;
	return true;
}

/* Takes the reference to bytes, which may be NULL. */
static bool keep_data(struct input *input, PyObject *bytes, struct batchdev_file *file)
{
	if (!bdpy_append(input->kept, bytes))
		return false;
	file->data = PyBytes_AsString(bytes);
	file->size = Py_SIZE(bytes);
	return true;
}

/* Anything but bytes is copied, as a generator may fill the same buffer for its next item. */
static bool convert_data(struct input *input, PyObject *data, struct batchdev_file *file)
{
	if (PyBytes_Check(data))
		return keep_data(input, Py_NewRef(data), file);

	/* A view is used as it is, for the reason that view_of() in inputs.py gives. */
	PyObject *view = PyMemoryView_Check(data) ? Py_NewRef(data) : PyMemoryView_FromObject(data);
	PyObject *size = view ? PyObject_GetAttrString(view, "nbytes") : NULL;
	bool converted = false;

	if (size && PyLong_AsSsize_t(size) >= MOST_BYTES)
		converted = pin_data(input, view, file);
	else if (size)
		converted = keep_data(input, PyBytes_FromObject(view), file);
	Py_XDECREF(size);
	Py_XDECREF(view);
	return converted;
}

/* The item as a tuple of two, or NULL. parts names them, for the message. */
static PyObject *two_parts(PyObject *item, const char *parts)
{
	if (PyUnicode_Check(item) || PyBytes_Check(item) || !PySequence_Check(item))
		return PyErr_Format(PyExc_TypeError, "each item must be a (%s) pair, not %.100R",
				    parts, item);

	PyObject *pair = PySequence_Tuple(item);

	if (pair && PyTuple_Size(pair) != 2) {
		PyErr_Format(PyExc_ValueError, "each item must be a (%s) pair, not %zd values",
			     parts, PyTuple_Size(pair));
		Py_CLEAR(pair);
	}
	return pair;
}

static bool convert_file(struct input *input, PyObject *item, void *entry)
{
	struct batchdev_file *file = entry;
	PyObject *pair = two_parts(item, "path, data");
	const bool converted = pair && convert_path(input, PyTuple_GetItem(pair, 0), &file->path) &&
			       convert_data(input, PyTuple_GetItem(pair, 1), file);

	Py_XDECREF(pair);
	if (converted)
		input->bytes += file->size;
	return converted;
}

static bool convert_pair(struct input *input, PyObject *item, void *entry)
{
	struct batchdev_pair *paths = entry;
	PyObject *pair = two_parts(item, "src, dst");
	PyObject *source = pair ? PyOS_FSPath(PyTuple_GetItem(pair, 0)) : NULL;
	PyObject *destination = source ? PyOS_FSPath(PyTuple_GetItem(pair, 1)) : NULL;
	const bool converted = destination &&
			       bdpy_append(input->names, PyTuple_Pack(2, source, destination)) &&
			       (paths->source = path_of(input, source)) &&
			       (paths->destination = path_of(input, destination));

	Py_XDECREF(destination);
	Py_XDECREF(source);
	Py_XDECREF(pair);
	return converted;
}

/* Keeps (filename, value) as the item's name. Takes the reference to value, which may be NULL. */
static const char *path_with(struct input *input, PyObject *path, PyObject *value)
{
	PyObject *name = value ? PyOS_FSPath(path) : NULL;
	const bool kept = name && bdpy_append(input->names, PyTuple_Pack(2, name, value));

	Py_XDECREF(name);
	Py_XDECREF(value);
	return kept ? path_of(input, name) : NULL;
}

static bool convert_mode(struct input *input, PyObject *item, void *entry)
{
	struct batchdev_mode *to = entry;
	PyObject *pair = two_parts(item, "path, mode");
	int mode = 0;
	const bool converted =
		pair && PyArg_Parse(PyTuple_GetItem(pair, 1), "i", &mode) &&
		(to->path = path_with(input, PyTuple_GetItem(pair, 0), PyLong_FromLong(mode)));

	to->mode = mode;
	Py_XDECREF(pair);
	return converted;
}

/* The aid is True if the times are in nanoseconds. */
static bool convert_times(struct input *input, PyObject *item, void *entry)
{
	struct batchdev_times *to = entry;
	PyObject *pair = two_parts(item, "path, times");
	PyObject *times = pair ? PyTuple_GetItem(pair, 1) : NULL;
	const bool converted =
		times && bdpy_convert_times(times, input->aid == Py_True, to->times) &&
		(to->path = path_with(input, PyTuple_GetItem(pair, 0), Py_NewRef(times)));

	Py_XDECREF(pair);
	return converted;
}

/* The aid is ssl.SSLSocket, or None. A closed socket gives -1, and so its own EBADF. */
static PyObject *descriptor_of(const struct input *input, PyObject *item)
{
	static PyObject *fileno;

	if (PyLong_Check(item))
		return Py_NewRef(item);
	if (PyType_Check(input->aid) && PyObject_TypeCheck(item, (PyTypeObject *)input->aid))
		return PyErr_Format(PyExc_TypeError,
				    "can't send to an SSLSocket: it would bypass TLS");
	if (!fileno && !(fileno = PyUnicode_InternFromString("fileno")))
		return NULL;

	PyObject *descriptor = PyObject_CallMethodObjArgs(item, fileno, NULL);

	if (descriptor || !PyErr_ExceptionMatches(PyExc_AttributeError))
		return descriptor;
	PyErr_Clear();
	return PyErr_Format(PyExc_TypeError, "a socket must be an int or have fileno(), not %.100R",
			    item);
}

/* PyArg_Parse() is many times dearer, so it only raises the errors. */
static bool to_int(PyObject *number, int *to)
{
	int overflow = 1;
	const long value = PyLong_Check(number) ? PyLong_AsLongAndOverflow(number, &overflow) : 0;

	*to = (int)value;
	return (!overflow && *to == value) || PyArg_Parse(number, "i", to);
}

static bool convert_socket(struct input *input, PyObject *item, void *entry)
{
	PyObject *descriptor = descriptor_of(input, item);

	/* The socket is kept too, or one that only a generator held would close. */
	return bdpy_append(input->names, descriptor) && to_int(descriptor, entry) &&
	       !PyList_Append(input->kept, item);
}

static PyObject *take_exception(void)
{
	PyObject *type, *value, *traceback;

	PyErr_Fetch(&type, &value, &traceback);
	if (!type)
		Py_RETURN_NONE;
	PyErr_NormalizeException(&type, &value, &traceback);
	if (traceback)
		PyException_SetTraceback(value, traceback);
	Py_DECREF(type);
	Py_XDECREF(traceback);
	return value;
}

static inline __attribute__((always_inline)) PyObject *
take(PyObject *args, size_t entry_size,
     bool (*convert)(struct input *input, PyObject *item, void *entry))
{
	struct input input = { 0 };
	PyObject *iterator, *item;
	Py_ssize_t most, count = 0, capacity = 0;
	char *table = NULL;

	if (!PyArg_ParseTuple(args, "On|O", &iterator, &most, &input.aid))
		return NULL;

	bool good = (input.names = PyList_New(0)) && (input.kept = PyList_New(0)) &&
		    (input.table = PyByteArray_FromStringAndSize(NULL, 0));

	while (good && count < most && input.bytes < MOST_BYTES && (item = PyIter_Next(iterator))) {
		if (count == capacity) {
			capacity = capacity ? 2 * capacity : 16;
			good = !PyErr_CheckSignals() &&
			       !PyByteArray_Resize(input.table, capacity * entry_size);
			table = PyByteArray_AsString(input.table);
		}
		good = good && convert(&input, item, table + count * entry_size);
		count += good;
		Py_DECREF(item);
	}

	PyObject *taken = NULL;

	if (input.table) {
		PyObject *ending = take_exception();

		/* An item that was refused may have left its name. */
		if (!PyList_SetSlice(input.names, count, PY_SSIZE_T_MAX, NULL))
			taken = PyTuple_Pack(4, input.names, input.table, input.kept, ending);
		Py_DECREF(ending);
	}

	Py_XDECREF(input.names);
	Py_XDECREF(input.table);
	Py_XDECREF(input.kept);
	return taken;
}

#define TAKER(name, entry, convert)                                        \
	static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args) \
	{                                                                  \
		return take(args, sizeof(entry), convert);                 \
	}

TAKER(take_paths, const char *, convert_path)
TAKER(take_files, struct batchdev_file, convert_file)
TAKER(take_pairs, struct batchdev_pair, convert_pair)
TAKER(take_modes, struct batchdev_mode, convert_mode)
TAKER(take_times, struct batchdev_times, convert_times)
TAKER(take_sockets, int, convert_socket)

/* set(map(type, items)), several times cheaper where neighbours are of one type. */
static PyObject *types_of(PyObject *Py_UNUSED(module), PyObject *items)
{
	PyObject *iterator = PyObject_GetIter(items);
	PyObject *types = iterator ? PySet_New(NULL) : NULL;
	PyObject *item, *last = NULL;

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

PyMethodDef bdpy_inputs_functions[] = {
	{ "take_paths", take_paths, METH_VARARGS, NULL },
	{ "take_files", take_files, METH_VARARGS, NULL },
	{ "take_pairs", take_pairs, METH_VARARGS, NULL },
	{ "take_modes", take_modes, METH_VARARGS, NULL },
	{ "take_times", take_times, METH_VARARGS, NULL },
	{ "take_sockets", take_sockets, METH_VARARGS, NULL },
	{ "types_of", types_of, METH_O, NULL },
	{ NULL, NULL, 0, NULL },
};
