// SPDX-License-Identifier: MIT
/* Let Python's signal handlers run, and stop the library, while it works without the GIL. */

#include "run.h"

#include <time.h>

#include "job_results.h"
#include "module.h"
#include "signals.h"

#define CHECK_PERIOD_MS 50

__thread volatile sig_atomic_t *bdpy_obeyed_flag;

bool bdpy_is_awaited(void)
{
	return bdpy_obeyed_flag;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int run_handlers(void *context, bool signalled)
{
	struct bdpy_run *run = context;

	if (run->type)
		return 1;
	if (!signalled && now_ms() < run->next_check_ms)
		return 0;
	/* The library has read and cleared our flag. Python's own must be read after that. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);

	const PyGILState_STATE gil = PyGILState_Ensure();

	/* A handler may have set another. */
	if (PyErr_CheckSignals() || bdpy_signals_wrap(&run->wrapped_signals))
		PyErr_Fetch(&run->type, &run->value, &run->traceback);
	PyGILState_Release(gil);
	run->next_check_ms = now_ms() + CHECK_PERIOD_MS;
	return run->type != NULL;
}

void bdpy_run_begin(struct bdpy_run *run)
{
	const bool runs_handlers = bdpy_in_main_thread();

	run->options.report = &run->report;
	run->options.interrupt = runs_handlers ? &bdpy_signal_seen : bdpy_obeyed_flag;
	run->options.check = runs_handlers ? run_handlers : NULL;
	run->options.context = run;
	run->next_check_ms = now_ms() + 1;
}

int bdpy_run_end(struct bdpy_run *run)
{
	bdpy_signals_unwrap(&run->wrapped_signals);
	if (!run->type)
		return 0;
	PyErr_Restore(run->type, run->value, run->traceback);
	return -1;
}

static PyObject *begin_run(PyObject *Py_UNUSED(module), PyObject *args)
{
	unsigned long long threads, flags = 0;
	struct bdpy_run *run;
	int backend;

	if (!PyArg_ParseTuple(args, "O&iK|K", bdpy_to_pointer, &run, &backend, &threads, &flags))
		return NULL;
	run->options.backend = backend;
	run->options.threads = threads;
	run->options.flags = flags;
	bdpy_run_begin(run);
	if (!run->options.check)
		Py_RETURN_NONE;
	run->next_check_ms = now_ms() + CHECK_PERIOD_MS;
	/* A signal that came before its wrapper did has set no flag. */
	if (bdpy_signals_wrap(&run->wrapped_signals) || PyErr_CheckSignals())
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *end_run(PyObject *Py_UNUSED(module), PyObject *address)
{
	struct bdpy_run *run = PyLong_AsVoidPtr(address);

	if (!run || bdpy_run_end(run))
		return NULL;
	Py_RETURN_NONE;
}

/* Several times quicker than os.environ, which passes each change on to the C library. */
static PyObject *backend_variable(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	const char *name = secure_getenv("BATCHDEV_BACKEND");

	return PyUnicode_DecodeFSDefault(name && *name ? name : "auto");
}

PyMethodDef bdpy_run_functions[] = {
	{ "begin_run", begin_run, METH_VARARGS, NULL },
	{ "end_run", end_run, METH_O, NULL },
	{ "backend_variable", backend_variable, METH_NOARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
