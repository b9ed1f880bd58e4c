// SPDX-License-Identifier: MIT
/* Let Python's signal handlers run, and stop the library, while it works without the GIL. */

#include "run.h"

#include <time.h>

#include "module.h"

#define CHECK_PERIOD_MS 50

/*
 * Python's own handler leaves nothing that can be read without the GIL. So that
 * Ctrl-C is seen before the next op, which may block or be slow, it is wrapped for
 * the length of a run. Only the main thread does this.
 */
static volatile sig_atomic_t sigint_seen;
static struct sigaction wrapped;

static void on_sigint(int number, siginfo_t *info, void *context)
{
	if (wrapped.sa_flags & SA_SIGINFO)
		wrapped.sa_sigaction(number, info, context);
	else
		wrapped.sa_handler(number);
	sigint_seen = 1;
}

static void wrap_sigint(struct bdpy_run *run)
{
	struct sigaction action;

	if (sigaction(SIGINT, NULL, &action) || action.sa_handler == SIG_DFL ||
	    action.sa_handler == SIG_IGN || action.sa_sigaction == on_sigint)
		return;
	wrapped = action;
	action.sa_sigaction = on_sigint;
	action.sa_flags |= SA_SIGINFO;
	run->wrapped_sigint = !sigaction(SIGINT, &action, NULL);
}

static void unwrap_sigint(struct bdpy_run *run)
{
	struct sigaction found;

	/* A handler that was set during the run stays. */
	if (run->wrapped_sigint && !sigaction(SIGINT, &wrapped, &found) &&
	    found.sa_sigaction != on_sigint)
		sigaction(SIGINT, &found, NULL);
	run->wrapped_sigint = false;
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

	const PyGILState_STATE gil = PyGILState_Ensure();

	if (PyErr_CheckSignals())
		PyErr_Fetch(&run->type, &run->value, &run->traceback);
	else
		wrap_sigint(run);
	PyGILState_Release(gil);
	run->next_check_ms = now_ms() + CHECK_PERIOD_MS;
	return run->type != NULL;
}

static PyObject *begin_run(PyObject *module, PyObject *args)
{
	unsigned long long address;
	int backend, in_main_thread;

	(void)module;
	if (!PyArg_ParseTuple(args, "Kip", &address, &backend, &in_main_thread))
		return NULL;

	struct bdpy_run *run = (struct bdpy_run *)(uintptr_t)address;

	run->options.backend = backend;
	run->options.report = &run->report;
	if (in_main_thread) {
		run->options.interrupt = &sigint_seen;
		run->options.check = run_handlers;
		run->options.context = run;
		run->next_check_ms = now_ms() + CHECK_PERIOD_MS;
		wrap_sigint(run);
	}
	Py_RETURN_NONE;
}

static PyObject *end_run(PyObject *module, PyObject *address)
{
	struct bdpy_run *run = PyLong_AsVoidPtr(address);

	(void)module;
	if (!run)
		return NULL;
	unwrap_sigint(run);
	if (!run->type)
		Py_RETURN_NONE;
	PyErr_Restore(run->type, run->value, run->traceback);
	return NULL;
}

/* Several times quicker than os.environ, which passes each change on to the C library. */
static PyObject *backend_variable(PyObject *module, PyObject *unused)
{
	const char *name = secure_getenv("BATCHDEV_BACKEND");

	(void)module;
	(void)unused;
	return PyUnicode_DecodeFSDefault(name && *name ? name : "auto");
}

PyMethodDef bdpy_run_functions[] = {
	{ "begin_run", begin_run, METH_VARARGS, NULL },
	{ "end_run", end_run, METH_O, NULL },
	{ "backend_variable", backend_variable, METH_NOARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
