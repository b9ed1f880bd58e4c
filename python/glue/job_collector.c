// SPDX-License-Identifier: MIT

#include "job_collector.h"

#include "base/clock.h"
#include "module.h"
#include "run.h"

/* While the GIL comes at once, so little of the stage is used that it stays in the cache. */
#define WARM_CAPACITY ((size_t)256 << 10)
#define FULL_CAPACITY ((size_t)8 << 20)
/* An event loop stalls while the stage is emptied. */
#define AWAITED_CAPACITY ((size_t)1 << 20)
#define CONTENDED_NS 50000

/* Followed in the stage by the contents, unless those are in an object already. */
struct record {
	ssize_t size;
	PyObject *large;
};

static size_t space_for(struct record record)
{
	const size_t staged = record.size < 0 || record.large ? 0 : record.size;

	return sizeof(record) + (staged + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
}

static bool fits_stage(const struct bdpy_collector *collector, ssize_t size)
{
	return size <= (ssize_t)(collector->capacity - sizeof(struct record));
}

static PyGILState_STATE take_gil(struct bdpy_collector *collector)
{
	const int64_t start = bd_clock_now();
	const PyGILState_STATE gil = PyGILState_Ensure();

	if (bd_clock_now() - start > CONTENDED_NS)
		collector->capacity = bdpy_is_awaited() ? AWAITED_CAPACITY : FULL_CAPACITY;
	return gil;
}

static PyObject *object_of(const struct bdpy_collector *collector, const struct record *record)
{
	const char *data = (const char *)(record + 1);

	if (record->large)
		return Py_NewRef(record->large);
	if (collector->decodes &&
	    PyUnicode_Check(PyList_GetItem(collector->results.names, collector->first)))
		return PyUnicode_DecodeFSDefaultAndSize(data, record->size);
	return PyBytes_FromStringAndSize(data, record->size);
}

static bool add_result(const struct bdpy_collector *collector, const struct record *record)
{
	if (record->size < 0)
		return bdpy_results_fail(&collector->results, collector->first, (int)record->size);
	return bdpy_results_add_contents(&collector->results, collector->first,
					 object_of(collector, record));
}

static bool empty_stage(struct bdpy_collector *collector)
{
	const PyGILState_STATE gil = take_gil(collector);
	bool good = !collector->has_failed;

	for (size_t place = 0; place < collector->used; collector->first++) {
		const struct record *record = (const void *)(collector->stage + place);

		good = good && add_result(collector, record);
		place += space_for(*record);
		Py_XDECREF(record->large);
	}
	/* Only memory can have run out, and no exception may be set when cffi's call returns. */
	PyErr_Clear();
	collector->has_failed = !good;
	collector->used = 0;
	PyGILState_Release(gil);
	return good;
}

/* Where this record can go next, or NULL if memory ran out. */
static struct record *place_for(struct bdpy_collector *collector, struct record record)
{
	if (space_for(record) > collector->capacity - collector->used && !empty_stage(collector))
		return NULL;
	return (void *)(collector->stage + collector->used);
}

static char *make_large(struct bdpy_collector *collector, ssize_t size)
{
	const PyGILState_STATE gil = take_gil(collector);

	collector->large = PyBytes_FromStringAndSize(NULL, size);
	collector->large_data = collector->large ? PyBytes_AsString(collector->large) : NULL;
	if (!collector->large)
		PyErr_Clear();
	PyGILState_Release(gil);
	return collector->large_data;
}

static void *reserve(void *context, size_t size)
{
	if (!fits_stage(context, (ssize_t)size))
		return make_large(context, (ssize_t)size);

	struct record *place = place_for(context, (struct record){ .size = (ssize_t)size });

	return place ? place + 1 : NULL;
}

/* Append a record, with the large object in hand if there is one. */
static inline int stage(struct bdpy_collector *collector, const void *data, ssize_t size)
{
	const struct record record = { size, collector->large };
	struct record *place = place_for(collector, record);

	if (!place)
		return -ENOMEM;
	if (size > 0 && !record.large && data != place + 1)
		memcpy(place + 1, data, size);
	*place = record;
	collector->used += space_for(record);
	collector->large = NULL;
	return 0;
}

/* For contents that the stage can't hold, or that were to be read into a large object. */
static __attribute__((noinline)) int stage_large(struct bdpy_collector *collector, const void *data,
						 ssize_t size)
{
	PyObject *reserved = collector->large;

	if (reserved && data == collector->large_data && size == Py_SIZE(reserved))
		return stage(collector, data, size);
	collector->large = NULL;
	if (!fits_stage(collector, size)) {
		if (make_large(collector, size))
			memcpy(collector->large_data, data, size);
		else
			size = -ENOMEM;
	}

	const int error = stage(collector, data, size);

	/* The file failed, or was not of the size that it claimed. */
	if (reserved) {
		const PyGILState_STATE gil = take_gil(collector);

		Py_DECREF(reserved);
		PyGILState_Release(gil);
	}
	return error;
}

static int receive(void *context, size_t index, const void *data, ssize_t size)
{
	struct bdpy_collector *collector = context;

	(void)index;
	return collector->large || !fits_stage(collector, size) ? stage_large(collector, data, size)
								: stage(collector, data, size);
}

static PyObject *begin_collecting(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct bdpy_collector *collector, made = { .capacity = WARM_CAPACITY };

	if (!PyArg_ParseTuple(args, "O&O&p", bdpy_to_pointer, &collector, bdpy_to_results,
			      &made.results, &made.decodes))
		return NULL;
	made.sink = (struct bd_sink){ receive, reserve, collector };
	made.stage = malloc(FULL_CAPACITY);
	*collector = made;
	return made.stage ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *end_collecting(PyObject *Py_UNUSED(module), PyObject *address)
{
	struct bdpy_collector *collector;

	if (!bdpy_to_pointer(address, &collector))
		return NULL;

	const bool good = empty_stage(collector);

	Py_XDECREF(collector->large);
	free(collector->stage);
	return good ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

PyMethodDef bdpy_collector_functions[] = {
	{ "begin_collecting", begin_collecting, METH_VARARGS, NULL },
	{ "end_collecting", end_collecting, METH_O, NULL },
	{ NULL, NULL, 0, NULL },
};
