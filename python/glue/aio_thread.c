// SPDX-License-Identifier: MIT
/*
 * A worker is a thread that is started for one batch of awaited calls, or for one job, and ends
 * with it. So it has the present rights of the loop's thread, and nothing stays behind.
 */

#include "module.h"

#include <linux/futex.h>
#include <linux/membarrier.h>

#include "aio_convert.h"
#include "aio_limit.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/syscall.h"
#include "base/thread.h"
#include "job_results.h"
#include "run.h"

#define CAPSULE "batchdev worker"
/* A batch's thread ends by calling Python, where the collector may run anything. */
#define BATCH_STACK ((size_t)2 << 20)
/* A job's runs the program's own code. */
#define JOB_STACK ((size_t)8 << 20)
#define WATCH_TIME (80 * BD_MICROSECOND)
#define WATCHES_LEFT_OUT 31
/* A CPU needs well under a microsecond to show a store to the others. */
#define VISIBLE_MICROSECONDS 500

struct worker {
	/* A tuple of requests, or a job's function. */
	PyObject *work;
	/* It has no calls for a job. */
	struct bdpy_batch batch;
	struct batchdev_options options;
	volatile sig_atomic_t is_abandoned;
	enum bdpy_share share;
	/* Whether it holds its share, and has no thread to give that back. */
	bool is_unstarted;
	unsigned int generation;
	sigset_t callers_mask;

	struct bd_thread thread;
	/* The thread's references: to this worker, and to what it calls at the end. */
	PyObject *capsule, *on_end;
	/* Guards the next two. While is_running, the thread can be signalled. */
	pthread_mutex_t lock;
	/* Also the futex on which the loop waits. */
	uint32_t is_running;
	bool is_awaited;
};

static int to_worker(PyObject *capsule, void *worker)
{
	*(void **)worker = PyCapsule_GetPointer(capsule, CAPSULE);
	return *(void **)worker != NULL;
}

static void free_worker(PyObject *capsule)
{
	struct worker *worker = PyCapsule_GetPointer(capsule, CAPSULE);

	if (worker->is_unstarted)
		bdpy_limit_give(worker->share);
	bdpy_batch_free(&worker->batch);
	Py_DECREF(worker->work);
	free(worker);
}

/* Only the first success takes time: some milliseconds, if the process has other threads. */
static bool prepare_fences(void)
{
	return !bd_syscall3(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

static PyObject *threads_prepare(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	prepare_fences();
	return pthread_atfork(NULL, NULL, bdpy_limit_reset) ? PyErr_NoMemory() : Py_NewRef(Py_None);
}

static PyObject *thread_new(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct batchdev_report *report;
	PyObject *work;
	int backend;

	if (!PyArg_ParseTuple(args, "OiO&", &work, &backend, bdpy_to_pointer, &report))
		return NULL;

	const enum bdpy_share share = PyTuple_Check(work) ? BDPY_FOR_BATCH : BDPY_FOR_JOB;

	if (!bdpy_limit_take(share))
		Py_RETURN_NONE;

	struct worker *worker = malloc(sizeof(*worker));
	PyObject *capsule = worker ? PyCapsule_New(worker, CAPSULE, free_worker) : NULL;

	if (!capsule) {
		bdpy_limit_give(share);
		free(worker);
		return PyErr_NoMemory();
	}
	*worker = (struct worker){
		.work = Py_NewRef(work),
		.options = { .backend = backend,
			     .interrupt = &worker->is_abandoned,
			     .report = report },
		.share = share,
		.is_unstarted = true,
		.generation = bd_generation,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (share == BDPY_FOR_JOB)
		pthread_sigmask(SIG_BLOCK, NULL, &worker->callers_mask);
	else if (bdpy_batch_init(&worker->batch, work))
		worker->batch.watcher_fences = worker->batch.count > 1 && prepare_fences();
	else
		Py_CLEAR(capsule);
	return capsule;
}

static void call_python(PyObject *function)
{
	PyObject *result = PyObject_CallNoArgs(function);

	if (!result)
		PyErr_WriteUnraisable(function);
	Py_XDECREF(result);
}

static void run_job(struct worker *worker)
{
	PyGILState_STATE gil;

	/* A process that the program's code starts here inherits the mask. */
	sigdelset(&worker->callers_mask, worker->thread.signal);
	pthread_sigmask(SIG_SETMASK, &worker->callers_mask, NULL);
	bdpy_obeyed_flag = &worker->is_abandoned;
	bd_thread_limit = &bdpy_helper_limit;
	if (bdpy_enter_python(&gil)) {
		call_python(worker->work);
		worker->batch.finished = 1;
		PyGILState_Release(gil);
	}
	bdpy_obeyed_flag = NULL;
}

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	const enum bdpy_share share = worker->share;
	uint32_t *futex = &worker->is_running;
	PyGILState_STATE gil;

	if (share == BDPY_FOR_JOB)
		run_job(worker);
	else
		bdpy_batch_run(&worker->batch, &worker->options);
	pthread_mutex_lock(&worker->lock);

	const bool is_awaited = worker->is_awaited;

	if (is_awaited)
		bdpy_limit_give(share);
	__atomic_store_n(futex, false, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&worker->lock);
	if (is_awaited) {
		/* The worker may be freed by now, but a needless wake-up harms no futex. */
		bd_syscall3(SYS_futex, (long)futex, FUTEX_WAKE_PRIVATE, 1);
	} else if (bdpy_enter_python(&gil)) {
		call_python(worker->on_end);
		Py_DECREF(worker->on_end);
		Py_DECREF(worker->capsule);
		bdpy_limit_give(share);
		PyGILState_Release(gil);
	}
	return NULL;
}

/*
 * To sleep and be woken costs more than a quick call does. But watching only delays a thread
 * that has no CPU of its own, so after it fails it is left out for a while.
 */
static bool ends_while_watched(const struct worker *worker)
{
	static __thread unsigned int to_leave_out;

	if (to_leave_out) {
		to_leave_out--;
		return false;
	}
	for (const int64_t end = bd_clock_now() + WATCH_TIME; bd_clock_now() < end;) {
		if (!__atomic_load_n(&worker->is_running, __ATOMIC_RELAXED))
			return true;
	}
	to_leave_out = WATCHES_LEFT_OUT;
	return false;
}

/* Returns whether it ended in time. If not, the thread will call on_end. */
static bool await_end(struct worker *worker, int64_t most)
{
	const struct timespec timeout = bd_clock_timespec(most);
	PyThreadState *state = PyEval_SaveThread();

	if (!ends_while_watched(worker))
		bd_syscall6(SYS_futex, (long)&worker->is_running, FUTEX_WAIT_PRIVATE, true,
			    (long)&timeout, 0, 0);
	pthread_mutex_lock(&worker->lock);

	const bool has_ended = !worker->is_running;

	worker->is_awaited = false;
	pthread_mutex_unlock(&worker->lock);
	PyEval_RestoreThread(state);
	return has_ended;
}

static PyObject *thread_start(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *capsule, *on_end;
	struct worker *worker;
	int wait_us;

	if (!PyArg_ParseTuple(args, "OOi", &capsule, &on_end, &wait_us) ||
	    !to_worker(capsule, &worker))
		return NULL;
	worker->capsule = Py_NewRef(capsule);
	worker->on_end = Py_NewRef(on_end);
	worker->is_unstarted = false;
	worker->is_running = true;
	worker->is_awaited = wait_us;

	const size_t stack = worker->share == BDPY_FOR_JOB ? JOB_STACK : BATCH_STACK;
	const bool started = !bd_thread_start(&worker->thread, stack, true, run_worker, worker);

	if (started && !(wait_us && await_end(worker, wait_us * BD_MICROSECOND)))
		Py_RETURN_TRUE;
	worker->is_running = false;
	Py_DECREF(on_end);
	Py_DECREF(capsule);
	if (started || bdpy_limit_give_unused(worker->share))
		return PyBool_FromLong(started);
	return PyErr_Format(PyExc_RuntimeError, "can't start new thread");
}

static PyObject *thread_reached(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct worker *worker;
	int halts;

	if (!PyArg_ParseTuple(args, "O&p", to_worker, &worker, &halts))
		return NULL;
	__atomic_store_n(&worker->batch.is_halted, halts, __ATOMIC_SEQ_CST);
	/*
	 * A full fence here and in the worker. After it, a call that is not counted yet will find
	 * the halt, and the outcomes of those that were counted at the last check can be read.
	 * It fails only for want of memory, or under a filter that came after the batch began.
	 */
	if (halts && worker->batch.watcher_fences &&
	    bd_syscall3(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
		usleep(VISIBLE_MICROSECONDS);
	return PyLong_FromSize_t(__atomic_load_n(&worker->batch.reached, __ATOMIC_SEQ_CST));
}

static PyObject *thread_finished(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct worker *worker;

	if (!to_worker(capsule, &worker))
		return NULL;
	pthread_mutex_lock(&worker->lock);

	const bool is_running = worker->is_running;

	pthread_mutex_unlock(&worker->lock);
	return is_running ? Py_NewRef(Py_None) : PyLong_FromSize_t(worker->batch.finished);
}

static PyObject *thread_interrupt(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct worker *worker;

	if (!to_worker(capsule, &worker))
		return NULL;
	if (worker->generation != bd_generation)
		Py_RETURN_FALSE;
	__atomic_store_n(&worker->is_abandoned, 1, __ATOMIC_SEQ_CST);
	pthread_mutex_lock(&worker->lock);

	const bool is_running = worker->is_running;
	const size_t reached = __atomic_load_n(&worker->batch.reached, __ATOMIC_SEQ_CST);

	if (is_running && !(reached && __atomic_load_n(&worker->batch.calls[reached - 1].is_writing,
						       __ATOMIC_SEQ_CST)))
		bd_thread_interrupt(&worker->thread);
	pthread_mutex_unlock(&worker->lock);
	return PyBool_FromLong(is_running);
}

static PyObject *thread_result(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct worker *worker;
	Py_ssize_t index;

	if (!PyArg_ParseTuple(args, "O&n", to_worker, &worker, &index))
		return NULL;
	if (worker->share == BDPY_FOR_JOB)
		Py_RETURN_NONE;

	PyObject *request = PyTuple_GetItem(worker->work, index);

	return request ? bdpy_call_result(&worker->batch.calls[index], request) : NULL;
}

PyMethodDef bdpy_thread_functions[] = {
	{ "threads_prepare", threads_prepare, METH_NOARGS, NULL },
	{ "thread_new", thread_new, METH_VARARGS, NULL },
	{ "thread_start", thread_start, METH_VARARGS, NULL },
	{ "thread_reached", thread_reached, METH_VARARGS, NULL },
	{ "thread_finished", thread_finished, METH_O, NULL },
	{ "thread_interrupt", thread_interrupt, METH_O, NULL },
	{ "thread_result", thread_result, METH_VARARGS, NULL },
	{ NULL, NULL, 0, NULL },
};
