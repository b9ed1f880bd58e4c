// SPDX-License-Identifier: MIT
/*
 * A flight is one batch of awaited calls, on a thread that is started for it and ends with it.
 * So it has the rights of the loop's thread, and nothing stays behind: no thread, no descriptor.
 */

#include "module.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>

#include "aio_batch.h"
#include "aio_gil.h"
#include "aio_result.h"
#include "base/clock.h"
#include "base/syscall.h"
#include "job_results.h"
#include "base/thread.h"

#define CAPSULE "batchdev flight"
/* The thread ends by calling Python, where the collector may run anything. */
#define STACK_SIZE ((size_t)2 << 20)
/* Or the starts of all slots would compete for the same few lines of cache. */
#define SLOT_STRIDE (BDPY_SLOT_SIZE + 576)
#define WATCH_TIME (80 * BD_MICROSECOND)
#define WATCHES_LEFT_OUT 31
/* A CPU needs well under a microsecond to show a store to the others. */
#define SETTLE_MICROSECONDS 500

struct flight {
	struct bdpy_batch batch;
	struct batchdev_options options;
	volatile sig_atomic_t is_abandoned;
	/* What the calls point into, and their names. */
	PyObject *requests;
	char *room;

	struct bd_thread thread;
	/* The thread's references: to this flight, and to what it calls at the end. */
	PyObject *capsule, *on_end;
	/* Guards the next two. While is_running, the thread can be signalled. */
	pthread_mutex_t lock;
	/* Also the futex on which the loop waits. */
	uint32_t is_running;
	bool is_awaited;

	struct bdpy_call calls[];
};

/* The fields of a request, which is a tuple. */
enum {
	KIND,
	NAME,
	PATH,
	DIR_FD,
	NUMBER,
	NEW_NAME,
	OTHER
};

static int to_flight(PyObject *capsule, void *flight)
{
	*(void **)flight = PyCapsule_GetPointer(capsule, CAPSULE);
	return *(void **)flight != NULL;
}

static void free_flight(PyObject *capsule)
{
	struct flight *flight = PyCapsule_GetPointer(capsule, CAPSULE);

	for (size_t index = 0; index < flight->batch.count; index++) {
		free(flight->calls[index].buffer);
		Py_XDECREF(flight->calls[index].large);
		Py_XDECREF(flight->calls[index].names);
	}
	Py_DECREF(flight->requests);
	free(flight->room);
	free(flight);
}

static bool read_request(PyObject *request, struct bdpy_call *call)
{
	PyObject *other = PyTuple_GetItem(request, OTHER);

	if (!other)
		return false;
	call->kind = PyLong_AsLong(PyTuple_GetItem(request, KIND));
	call->path = PyBytes_AsString(PyTuple_GetItem(request, PATH));
	call->dir_fd = (int)PyLong_AsLong(PyTuple_GetItem(request, DIR_FD));
	call->number = PyLong_AsLongLong(PyTuple_GetItem(request, NUMBER));
	call->other = PyBytes_Check(other) ? PyBytes_AsString(other) : PyLong_AsVoidPtr(other);
	call->result = -ECANCELED;
	return !PyErr_Occurred();
}

static size_t slot_size(enum bdpy_call_kind kind)
{
	if (kind == BDPY_READ || kind == BDPY_LIST)
		return SLOT_STRIDE;
	if (kind == BDPY_READLINK)
		return PATH_MAX;
	return kind == BDPY_STAT ? sizeof(struct batchdev_stat) : 0;
}

static bool read_requests(struct flight *flight)
{
	size_t size = 0;

	for (size_t index = 0; index < flight->batch.count; index++) {
		struct bdpy_call *call = &flight->calls[index];

		if (!read_request(PyTuple_GetItem(flight->requests, (Py_ssize_t)index), call))
			return false;
		size += slot_size(call->kind);
	}
	flight->room = malloc(size + BDPY_SLOT_SIZE);
	if (!flight->room)
		return PyErr_NoMemory();
	flight->batch.spill = flight->room;
	for (size_t index = 0; index < flight->batch.count; index++) {
		flight->calls[index].slot = flight->batch.spill;
		flight->batch.spill += slot_size(flight->calls[index].kind);
	}
	return true;
}

/* Only the first success takes time: some milliseconds, if the process has other threads. */
static bool prepare_fences(void)
{
	return !bd_syscall3(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

static PyObject *flights_prepare(PyObject *module, PyObject *unused)
{
	(void)module;
	(void)unused;
	prepare_fences();
	Py_RETURN_NONE;
}

/* Act as a full fence in this thread and in the flight's, wherever that is. */
static void fence_with(const struct flight *flight)
{
	/* It fails only for want of memory, or under a filter that came during the flight. */
	if (flight->batch.watcher_fences &&
	    bd_syscall3(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
		usleep(SETTLE_MICROSECONDS);
}

static PyObject *flight_new(PyObject *module, PyObject *args)
{
	struct batchdev_report *report;
	PyObject *requests;
	int backend;

	(void)module;
	if (!PyArg_ParseTuple(args, "O!iO&", &PyTuple_Type, &requests, &backend, bdpy_to_pointer,
			      &report))
		return NULL;

	const size_t count = PyTuple_Size(requests);
	struct flight *flight = calloc(1, sizeof(*flight) + count * sizeof(flight->calls[0]));
	PyObject *capsule = flight ? PyCapsule_New(flight, CAPSULE, free_flight) : NULL;

	if (!capsule) {
		free(flight);
		return PyErr_NoMemory();
	}
	flight->batch = (struct bdpy_batch){ .calls = flight->calls,
					     .count = count,
					     .watcher_fences = count > 1 && prepare_fences() };
	flight->options = (struct batchdev_options){ .backend = backend,
						     .interrupt = &flight->is_abandoned,
						     .report = report };
	flight->requests = Py_NewRef(requests);
	flight->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	if (!read_requests(flight))
		Py_CLEAR(capsule);
	return capsule;
}

static void *fly(void *argument)
{
	struct flight *flight = argument;
	PyGILState_STATE gil;

	bdpy_batch_run(&flight->batch, &flight->options);
	pthread_mutex_lock(&flight->lock);

	const bool is_awaited = flight->is_awaited;
	uint32_t *futex = &flight->is_running;

	__atomic_store_n(futex, false, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&flight->lock);
	/* The flight may be freed by now, but a needless wake-up harms no futex. */
	if (is_awaited)
		bd_syscall3(SYS_futex, (long)futex, FUTEX_WAKE_PRIVATE, 1);
	if (is_awaited || !bdpy_enter_python(&gil))
		return NULL;

	PyObject *result = PyObject_CallNoArgs(flight->on_end);

	if (!result)
		PyErr_WriteUnraisable(flight->on_end);
	Py_XDECREF(result);
	Py_DECREF(flight->on_end);
	Py_DECREF(flight->capsule);
	PyGILState_Release(gil);
	return NULL;
}

/*
 * To sleep and be woken costs more than a quick call does. But watching only delays a thread
 * that has no CPU of its own, so after it fails it is left out for a while.
 */
static bool ends_while_watched(const struct flight *flight)
{
	static __thread unsigned int to_leave_out;

	if (to_leave_out) {
		to_leave_out--;
		return false;
	}
	for (const int64_t end = bd_clock_now() + WATCH_TIME; bd_clock_now() < end;) {
		if (!__atomic_load_n(&flight->is_running, __ATOMIC_RELAXED))
			return true;
	}
	to_leave_out = WATCHES_LEFT_OUT;
	return false;
}

/* Returns whether it ended in time. If not, the thread will call on_end. */
static bool await_end(struct flight *flight, int64_t most)
{
	const struct timespec timeout = bd_clock_timespec(most);
	PyThreadState *state = PyEval_SaveThread();

	if (!ends_while_watched(flight))
		bd_syscall6(SYS_futex, (long)&flight->is_running, FUTEX_WAIT_PRIVATE, true,
			    (long)&timeout, 0, 0);
	pthread_mutex_lock(&flight->lock);

	const bool has_ended = !flight->is_running;

	flight->is_awaited = false;
	pthread_mutex_unlock(&flight->lock);
	PyEval_RestoreThread(state);
	return has_ended;
}

static PyObject *flight_start(PyObject *module, PyObject *args)
{
	PyObject *capsule, *on_end;
	struct flight *flight;
	int wait_us;

	(void)module;
	if (!PyArg_ParseTuple(args, "OOi", &capsule, &on_end, &wait_us) ||
	    !to_flight(capsule, &flight))
		return NULL;
	flight->capsule = Py_NewRef(capsule);
	flight->on_end = Py_NewRef(on_end);
	flight->is_running = true;
	flight->is_awaited = wait_us;

	const bool started = !bd_thread_start(&flight->thread, STACK_SIZE, true, fly, flight);

	if (started && !(wait_us && await_end(flight, wait_us * BD_MICROSECOND)))
		Py_RETURN_FALSE;
	flight->is_running = false;
	Py_DECREF(on_end);
	Py_DECREF(capsule);
	if (!started)
		return PyErr_Format(PyExc_RuntimeError, "can't start new thread");
	Py_RETURN_TRUE;
}

static PyObject *flight_halt(PyObject *module, PyObject *capsule)
{
	struct flight *flight;

	(void)module;
	if (!to_flight(capsule, &flight))
		return NULL;
	__atomic_store_n(&flight->batch.is_halted, 1, __ATOMIC_SEQ_CST);
	Py_RETURN_NONE;
}

static PyObject *flight_reached(PyObject *module, PyObject *capsule)
{
	struct flight *flight;

	(void)module;
	if (!to_flight(capsule, &flight))
		return NULL;
	/*
	 * After this, a call that is not counted yet will find the halt, and the outcomes
	 * of those that were counted at the last look can be read.
	 */
	if (flight->batch.is_halted)
		fence_with(flight);
	return PyLong_FromSize_t(__atomic_load_n(&flight->batch.reached, __ATOMIC_SEQ_CST));
}

static PyObject *flight_finished(PyObject *module, PyObject *capsule)
{
	struct flight *flight;

	(void)module;
	if (!to_flight(capsule, &flight))
		return NULL;
	pthread_mutex_lock(&flight->lock);

	const bool is_running = flight->is_running;

	pthread_mutex_unlock(&flight->lock);
	return is_running ? Py_NewRef(Py_None) : PyLong_FromSize_t(flight->batch.finished);
}

static PyObject *flight_interrupt(PyObject *module, PyObject *capsule)
{
	struct flight *flight;

	(void)module;
	if (!to_flight(capsule, &flight))
		return NULL;
	__atomic_store_n(&flight->is_abandoned, 1, __ATOMIC_SEQ_CST);
	pthread_mutex_lock(&flight->lock);
	if (flight->is_running)
		bd_thread_interrupt(&flight->thread);
	pthread_mutex_unlock(&flight->lock);
	Py_RETURN_NONE;
}

static PyObject *flight_result(PyObject *module, PyObject *args)
{
	struct flight *flight;
	Py_ssize_t index;

	(void)module;
	if (!PyArg_ParseTuple(args, "O&n", to_flight, &flight, &index))
		return NULL;

	PyObject *request = PyTuple_GetItem(flight->requests, index);

	if (!request)
		return NULL;
	return bdpy_call_result(&flight->calls[index], PyTuple_GetItem(request, NAME),
				PyTuple_GetItem(request, NEW_NAME));
}

PyMethodDef bdpy_flight_functions[] = {
	{ "flights_prepare", flights_prepare, METH_NOARGS, NULL },
	{ "flight_new", flight_new, METH_VARARGS, NULL },
	{ "flight_start", flight_start, METH_VARARGS, NULL },
	{ "flight_halt", flight_halt, METH_O, NULL },
	{ "flight_reached", flight_reached, METH_O, NULL },
	{ "flight_finished", flight_finished, METH_O, NULL },
	{ "flight_interrupt", flight_interrupt, METH_O, NULL },
	{ "flight_result", flight_result, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
