// SPDX-License-Identifier: MIT

#include "job_collector.h"

#define STAGE_SIZE ((size_t)8 << 20)

/* Followed in the stage by the contents, unless those are in an object already. */
struct record {
	ssize_t size;
	PyObject *large;
};

#define LARGEST_STAGED (STAGE_SIZE - sizeof(struct record))

static size_t space_for(ssize_t size)
{
	const size_t staged = size < 0 || (size_t)size > LARGEST_STAGED ? 0 : size;

	return sizeof(struct record) +
	       (staged + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
}

static bool add_result(const struct bdpy_collector *collector, const struct record *record)
{
	const struct bdpy_results *results = collector->results;
	const char *data = (const char *)(record + 1);

	if (record->size < 0)
		return bdpy_results_fail(results, collector->first, (int)record->size);
	if (record->large)
		return bdpy_results_add(results, Py_NewRef(record->large));
	if (collector->decodes && PyUnicode_Check(PyList_GetItem(results->names, collector->first)))
		return bdpy_results_add(results,
					PyUnicode_DecodeFSDefaultAndSize(data, record->size));
	return bdpy_results_add(results, PyBytes_FromStringAndSize(data, record->size));
}

static bool empty_stage(struct bdpy_collector *collector)
{
	const PyGILState_STATE gil = PyGILState_Ensure();
	bool good = !PyErr_Occurred();

	for (size_t place = 0; place < collector->used; collector->first++) {
		const struct record *record = (const void *)(collector->stage + place);

		good = good && add_result(collector, record);
		Py_XDECREF(record->large);
		place += space_for(record->size);
	}
	collector->used = 0;
	PyGILState_Release(gil);
	return good;
}

/* Where the next record goes, or NULL with an exception set. */
static struct record *next_record(struct bdpy_collector *collector, ssize_t size)
{
	if (space_for(size) > STAGE_SIZE - collector->used && !empty_stage(collector))
		return NULL;
	return (void *)(collector->stage + collector->used);
}

static void drop(PyObject *object)
{
	if (!object)
		return;

	const PyGILState_STATE gil = PyGILState_Ensure();

	Py_DECREF(object);
	PyGILState_Release(gil);
}

static char *make_large(struct bdpy_collector *collector, size_t size)
{
	const PyGILState_STATE gil = PyGILState_Ensure();

	collector->large = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
	collector->large_data = collector->large ? PyBytes_AsString(collector->large) : NULL;
	if (!collector->large)
		PyErr_Clear();
	PyGILState_Release(gil);
	return collector->large_data;
}

static void *lend(void *context, size_t size)
{
	if (size > LARGEST_STAGED)
		return make_large(context, size);

	struct record *record = next_record(context, (ssize_t)size);

	return record ? record + 1 : NULL;
}

static int receive(void *context, size_t index, const void *data, ssize_t size)
{
	struct bdpy_collector *collector = context;
	PyObject *unused = NULL;
	struct record *record = next_record(collector, size);

	(void)index;
	if (!record)
		return -ENOMEM;
	if (!collector->large || data != collector->large_data ||
	    size != Py_SIZE(collector->large)) {
		char *room = (char *)(record + 1);

		unused = collector->large;
		collector->large = NULL;
		if (size > (ssize_t)LARGEST_STAGED && !(room = make_large(collector, size)))
			size = -ENOMEM;
		if (size > 0 && room != data)
			memcpy(room, data, size);
	}
	drop(unused);
	*record = (struct record){ size, collector->large };
	collector->large = NULL;
	collector->used += space_for(size);
	return 0;
}

bool bdpy_collector_begin(struct bdpy_collector *collector, const struct bdpy_results *results)
{
	*collector = (struct bdpy_collector){ .sink = { receive, lend, collector },
					      .results = results,
					      .stage = malloc(STAGE_SIZE) };
	if (!collector->stage)
		PyErr_NoMemory();
	return collector->stage;
}

void bdpy_collector_end(struct bdpy_collector *collector)
{
	empty_stage(collector);
	Py_XDECREF(collector->large);
	free(collector->stage);
}
