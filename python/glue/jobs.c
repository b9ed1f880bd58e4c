// SPDX-License-Identifier: MIT
/*
 * Run one slice of a job (see job_slices.c), giving the GIL up once. Each function takes the
 * slice, a pair that gathers results, the address of the options, and then what is its
 * own. It returns what the library did.
 */

#include "module.h"

#include <fcntl.h>

#include "job_collector.h"

struct job {
	struct bdpy_results results;
	void *table;
	Py_ssize_t count;
	const struct batchdev_options *options;
};

#define WITHOUT_GIL(call)                                    \
	({                                                   \
		PyThreadState *thread = PyEval_SaveThread(); \
		const int returned = (call);                 \
		PyEval_RestoreThread(thread);                \
		returned;                                    \
	})

#define PARSE(args, job, format, ...)                                                  \
	PyArg_ParseTuple(args, "O&(OO)O&" format, to_job, job, &(job)->results.values, \
			 &(job)->results.failures, to_pointer, &(job)->options, __VA_ARGS__)

static int to_job(PyObject *slice, void *address)
{
	struct job *job = address;
	PyObject *table, *kept;

	if (!PyArg_ParseTuple(slice, "O!YO", &PyList_Type, &job->results.names, &table, &kept))
		return 0;
	job->table = PyByteArray_AsString(table);
	job->count = PyList_Size(job->results.names);
	return 1;
}

static int to_pointer(PyObject *number, void *address)
{
	*(void **)address = PyLong_AsVoidPtr(number);
	return !PyErr_Occurred();
}

static int to_dir_fd(PyObject *number, void *address)
{
	*(int *)address = AT_FDCWD;
	return number == Py_None || PyArg_Parse(number, "i", address);
}

static PyObject *outcome(int error)
{
	return PyErr_Occurred() ? NULL : PyLong_FromLong(error);
}

/* Here the pair is a bytearray of records, and a dict of the filenames of those that failed. */
static PyObject *stat_slice(PyObject *module, PyObject *args)
{
	struct job job;
	int dir_fd, follows;

	(void)module;
	if (!PARSE(args, &job, "O&p", to_dir_fd, &dir_fd, &follows))
		return NULL;

	PyObject *records = job.results.values;
	const Py_ssize_t first = PyByteArray_Size(records) / sizeof(struct batchdev_stat);

	if (PyByteArray_Resize(records, (first + job.count) * sizeof(struct batchdev_stat)))
		return NULL;

	struct batchdev_stat *stats = (struct batchdev_stat *)PyByteArray_AsString(records) + first;
	const int error = WITHOUT_GIL(batchdev_stat_many(dir_fd, job.table, job.count,
							 follows ? 0 : AT_SYMLINK_NOFOLLOW, stats,
							 job.options));
	bool good = !error;

	for (Py_ssize_t i = 0; good && i < job.count; i++) {
		if (!stats[i].error)
			continue;

		PyObject *index = PyLong_FromSsize_t(first + i);

		good = index && !PyDict_SetItem(job.results.failures, index,
						PyList_GetItem(job.results.names, i));
		Py_XDECREF(index);
	}
	return outcome(error);
}

static PyObject *read_slice(PyObject *module, PyObject *args)
{
	struct bdpy_collector collector;
	struct job job;
	Py_ssize_t max_size;
	int dir_fd;

	(void)module;
	if (!PARSE(args, &job, "O&n", to_dir_fd, &dir_fd, &max_size) ||
	    !bdpy_collector_begin(&collector, &job.results))
		return NULL;

	const int error = WITHOUT_GIL(bd_read_files(dir_fd, job.table, job.count, max_size,
						    &collector.sink, job.options));

	bdpy_collector_end(&collector);
	return outcome(error);
}

static PyObject *readlink_slice(PyObject *module, PyObject *args)
{
	struct bdpy_collector collector;
	struct job job;
	int dir_fd;

	(void)module;
	if (!PARSE(args, &job, "O&", to_dir_fd, &dir_fd) ||
	    !bdpy_collector_begin(&collector, &job.results))
		return NULL;
	collector.decodes = true;

	const int error = WITHOUT_GIL(batchdev_readlink_many(
		dir_fd, job.table, job.count, collector.sink.receive, &collector, job.options));

	bdpy_collector_end(&collector);
	return outcome(error);
}

static PyObject *sample_slice(PyObject *module, PyObject *args)
{
	struct bdpy_collector collector;
	struct batchdev_sampler *sampler;
	struct job job;

	(void)module;
	if (!PARSE(args, &job, "O&", to_pointer, &sampler) ||
	    !bdpy_collector_begin(&collector, &job.results))
		return NULL;

	const int error = WITHOUT_GIL(bd_sampler_sample(sampler, &collector.sink, job.options));

	bdpy_collector_end(&collector);
	return outcome(error);
}

/* Add a count of bytes, or the negative errno that it is. */
static bool add_count(const struct job *job, Py_ssize_t index, ssize_t count)
{
	return count < 0 ? bdpy_results_fail(&job->results, index, (int)count)
			 : bdpy_results_add(&job->results, PyLong_FromSsize_t(count));
}

static PyObject *write_slice(PyObject *module, PyObject *args)
{
	struct job job;
	int dir_fd, mode, atomic, syncs;

	(void)module;
	if (!PARSE(args, &job, "O&ipp", to_dir_fd, &dir_fd, &mode, &atomic, &syncs))
		return NULL;

	const struct batchdev_file *files = job.table;
	const unsigned int flags =
		(atomic ? BATCHDEV_WRITE_ATOMIC : 0) | (syncs ? BATCHDEV_WRITE_FSYNC : 0);
	int *errors = PyMem_Malloc(job.count * sizeof(*errors));

	if (!errors)
		return PyErr_NoMemory();

	const int error = WITHOUT_GIL(
		batchdev_write_many(dir_fd, files, job.count, mode, flags, errors, job.options));
	bool good = !error;

	for (Py_ssize_t i = 0; good && i < job.count; i++)
		good = add_count(&job, i, errors[i] ? errors[i] : (ssize_t)files[i].size);
	PyMem_Free(errors);
	return outcome(error);
}

static PyObject *unlink_slice(PyObject *module, PyObject *args)
{
	struct job job;
	int dir_fd;

	(void)module;
	if (!PARSE(args, &job, "O&", to_dir_fd, &dir_fd))
		return NULL;

	int *errors = PyMem_Malloc(job.count * sizeof(*errors));

	if (!errors)
		return PyErr_NoMemory();

	const int error = WITHOUT_GIL(
		batchdev_unlink_many(dir_fd, job.table, job.count, errors, job.options));
	bool good = !error;

	for (Py_ssize_t i = 0; good && i < job.count; i++)
		good = errors[i] ? bdpy_results_fail(&job.results, i, errors[i])
				 : bdpy_results_add(&job.results, Py_NewRef(Py_None));
	PyMem_Free(errors);
	return outcome(error);
}

static PyObject *send_slice(PyObject *module, PyObject *args)
{
	struct job job;
	const void *data;
	Py_ssize_t size;

	(void)module;
	if (!PARSE(args, &job, "O&n", to_pointer, &data, &size))
		return NULL;

	ssize_t *sent = PyMem_Malloc(job.count * sizeof(*sent));

	if (!sent)
		return PyErr_NoMemory();

	const int error = WITHOUT_GIL(
		batchdev_send_many(job.table, job.count, data, size, sent, job.options));
	bool good = !error;

	for (Py_ssize_t i = 0; good && i < job.count; i++)
		good = add_count(&job, i, sent[i]);
	PyMem_Free(sent);
	return outcome(error);
}

PyMethodDef bdpy_jobs_functions[] = {
	{ "stat_slice", stat_slice, METH_VARARGS, NULL },
	{ "read_slice", read_slice, METH_VARARGS, NULL },
	{ "readlink_slice", readlink_slice, METH_VARARGS, NULL },
	{ "sample_slice", sample_slice, METH_VARARGS, NULL },
	{ "write_slice", write_slice, METH_VARARGS, NULL },
	{ "unlink_slice", unlink_slice, METH_VARARGS, NULL },
	{ "send_slice", send_slice, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
