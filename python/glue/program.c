// SPDX-License-Identifier: MIT
/*
 * Turn objects into a batch's array of ops, and its results into objects. Nothing here runs it.
 *
 * No method runs Python code between checking that the batch is idle and changing
 * it, and each holds the GIL or else the program's critical section. So neither
 * another thread nor a signal handler can find it half changed.
 */

#include "module.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "operand.h"

#ifndef Py_BEGIN_CRITICAL_SECTION
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

struct program {
	PyObject base;
	struct batchdev_batch *batch;
	/* The encoded paths that ops point into. */
	PyObject *paths;
	/* The indices of the ops whose mapping has a munmap. */
	PyObject *unmapped;
	bool running;
	/* The thread that runs it, and the count of forks when that began. */
	pthread_t runner;
	unsigned long forks;
};

/* Written only in a new child, which has one thread. */
static unsigned long forks;
static pthread_t survivor;

static void note_fork(void)
{
	forks++;
	survivor = pthread_self();
}

int bdpy_program_watch_forks(void)
{
	return -pthread_atfork(NULL, NULL, note_fork);
}

static void free_program(struct program *self)
{
	PyTypeObject *type = Py_TYPE(&self->base);

	batchdev_free(self->batch);
	Py_XDECREF(self->paths);
	Py_XDECREF(self->unmapped);
	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF(type);
}

static PyObject *new_program(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	struct program *self = (struct program *)PyType_GenericNew(type, args, keywords);

	if (!self)
		return NULL;
	self->batch = batchdev_new();
	self->paths = PyList_New(0);
	self->unmapped = PySet_New(NULL);
	if (self->batch && self->paths && self->unmapped)
		return &self->base;
	Py_DECREF(&self->base);
	return PyErr_NoMemory();
}

static void mark_running(struct program *self)
{
	self->running = true;
	self->runner = pthread_self();
	self->forks = forks;
}

static bool is_idle(struct program *self)
{
	/* A fork has left the runner behind, so in this process the run will never end. */
	if (self->running && self->forks != forks && !pthread_equal(self->runner, survivor))
		self->running = false;
	if (self->running)
		PyErr_SetString(PyExc_RuntimeError, "the batch is running");
	return !self->running;
}

static PyObject *int_or_error(int result)
{
	if (result >= 0)
		return PyLong_FromLong(result);
	errno = -result;
	return result == -ENOMEM ? PyErr_NoMemory() : PyErr_SetFromErrno(PyExc_OSError);
}

static int with_index(int (*action)(PyObject *, PyObject *), PyObject *set, int64_t op)
{
	PyObject *index = PyLong_FromLongLong(op);
	const int result = index ? action(set, index) : -1;

	Py_XDECREF(index);
	return result;
}

/* Once unmapped, an address may be anyone's, so no later op may use it. */
static bool claim_mappings(struct program *self, const struct batchdev_arg *args, size_t count,
			   bool unmaps)
{
	for (size_t i = 0; i < count && PySet_Size(self->unmapped); i++) {
		if (args[i].is_reference &&
		    with_index(PySet_Contains, self->unmapped, args[i].value)) {
			PyErr_SetString(PyExc_ValueError, "the mapping is used after its munmap");
			return false;
		}
	}
	return !unmaps || !with_index(PySet_Add, self->unmapped, args[0].value);
}

/* Takes any number that fits, so that in-line ops come this way too. */
static int append(struct batchdev_batch *batch, long nr, const struct batchdev_arg *args,
		  size_t count)
{
	int op;

	switch (nr) {
	case BATCHDEV_NR_ADD:
		op = batchdev_add(batch, args[0], args[1]);
		break;
	case BATCHDEV_NR_SUB:
		return batchdev_sub(batch, args[0], args[1]);
	case BATCHDEV_NR_AND:
		return batchdev_and(batch, args[0], args[1]);
	case BATCHDEV_NR_LOAD:
		op = batchdev_load(batch, args[0], args[1].value);
		break;
	case BATCHDEV_NR_STORE:
		op = batchdev_store(batch, args[0], args[1], args[2].value);
		break;
	default:
		return batchdev_syscall(batch, nr, args, count);
	}
	/* A spare argument makes the op depend on the one that gave its memory. */
	if (op >= 0 && args[count - 1].is_reference)
		batchdev_set_arg(batch, op, count - 1, args[count - 1]);
	return op;
}

static int keep(struct program *self, PyObject *ops, PyObject *op)
{
#ifdef Py_GIL_DISABLED
	/* Waiting for the list's lock would let another thread into the critical section. */
	mark_running(self);
#endif
	const int error = PyList_Append(ops, op);

	self->running = false;
	return error;
}

/* Make op stand for this index, and keep it, and so its buffers, in the list ops. */
static bool adopt(struct program *self, PyObject *ops, PyObject *op, int index)
{
	struct bdpy_operand *operand = bdpy_as_operand(op);

	if (operand && index >= 0) {
		operand->program = Py_NewRef(&self->base);
		operand->value = index;
		operand->is_op = true;
	}
	if (index < 0 || keep(self, ops, op)) {
		/* The batch keeps this error, so an op that has lost its buffers never runs. */
		batchdev_set_flags(self->batch, -1, 0);
		int_or_error(index < 0 ? index : -ENOMEM);
		return false;
	}
	return true;
}

static PyObject *add(struct program *self, PyObject *const *params)
{
	PyObject *ops = params[0], *op = params[1], *call = params[2], *objects = params[3];
	const long nr = PyLong_AsLong(PyTuple_GetItem(call, 0));
	const long flags = PyLong_AsLong(PyTuple_GetItem(call, 1));
	const char *kinds = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(call, 2), NULL);
	const Py_ssize_t given = PyTuple_Size(objects), most = (Py_ssize_t)strlen(kinds);
	const Py_ssize_t count = given < most ? given : most;
	struct batchdev_arg args[BATCHDEV_MAX_ARGS] = { 0 };

	if (count < 0 || count > BATCHDEV_MAX_ARGS)
		return PyErr_Format(PyExc_TypeError, "a system call takes at most 6 arguments");
	for (Py_ssize_t i = 0; i < count; i++) {
		if (bdpy_convert(PyTuple_GetItem(objects, i), kinds[i], &self->base, self->paths,
				 &args[i]))
			return NULL;
	}
	if (!is_idle(self) ||
	    !claim_mappings(self, args, count, nr == SYS_munmap && args[0].is_reference))
		return NULL;

	const int index = append(self->batch, nr, args, count);

	if (!adopt(self, ops, op, index))
		return NULL;
	batchdev_set_flags(self->batch, index, flags);
	Py_RETURN_NONE;
}

static PyObject *add_check(struct program *self, PyObject *params)
{
	struct batchdev_batch *batch = self->batch;
	PyObject *ops, *passed, *refused, *value_object, *limit_object;
	struct batchdev_arg value, limit;

	if (!PyArg_ParseTuple(params, "OOOOO", &ops, &passed, &refused, &value_object,
			      &limit_object) ||
	    bdpy_convert(value_object, 'n', &self->base, NULL, &value) ||
	    bdpy_convert(limit_object, 'n', &self->base, NULL, &limit) || !is_idle(self))
		return NULL;

	const int refuse = batchdev_label(batch), end = batchdev_label(batch);
	const int headroom = batchdev_sub(batch, limit, value);
	const int sign = batchdev_add(batch, value, batchdev_int(0));
	const int pass = batchdev_add(batch, value, batchdev_int(0));

	batchdev_jump(batch, headroom, BATCHDEV_ON_FAILED, refuse);
	batchdev_jump(batch, sign, BATCHDEV_ON_FAILED, refuse);
	batchdev_jump(batch, pass, BATCHDEV_ON_ZERO | BATCHDEV_ON_POSITIVE, end);
	batchdev_place(batch, refuse);

	/* A load of no bytes fails with EINVAL, and makes no system call. */
	const int refusal = batchdev_load(batch, batchdev_ref(headroom), 1);

	batchdev_set_arg(batch, refusal, 1, batchdev_int(0));
	batchdev_set_flags(batch, refusal, BATCHDEV_OP_MAY_FAIL);
	batchdev_place(batch, end);
	if (!adopt(self, ops, Py_None, headroom) || !adopt(self, ops, Py_None, sign) ||
	    !adopt(self, ops, passed, pass) || !adopt(self, ops, refused, refusal))
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *change_flags(struct program *self, PyObject *params)
{
	int op, set, clear;

	if (!PyArg_ParseTuple(params, "iii", &op, &set, &clear) || !is_idle(self))
		return NULL;

	const int flags = (batchdev_get_flags(self->batch, op) | set) & ~clear;

	return int_or_error(batchdev_set_flags(self->batch, op, flags));
}

static PyObject *flags_of(struct program *self, PyObject *index)
{
	return int_or_error(batchdev_get_flags(self->batch, (int)PyLong_AsLong(index)));
}

static PyObject *label(struct program *self, PyObject *Py_UNUSED(unused))
{
	return is_idle(self) ? int_or_error(batchdev_label(self->batch)) : NULL;
}

static PyObject *place(struct program *self, PyObject *params)
{
	int target;

	if (!PyArg_ParseTuple(params, "i", &target) || !is_idle(self))
		return NULL;
	return int_or_error(batchdev_place(self->batch, target));
}

static PyObject *jump(struct program *self, PyObject *params)
{
	int op, outcomes, target;

	if (!PyArg_ParseTuple(params, "iii", &op, &outcomes, &target) || !is_idle(self))
		return NULL;
	return int_or_error(batchdev_jump(self->batch, op, outcomes, target));
}

static PyObject *result(struct program *self, PyObject *index)
{
	const int op = (int)PyLong_AsLong(index);

	if (!is_idle(self))
		return NULL;
	return Py_BuildValue("Li", (long long)batchdev_get_result(self->batch, op),
			     batchdev_get_status(self->batch, op));
}

static PyObject *statuses(struct program *self, PyObject *length)
{
	const Py_ssize_t count = PyLong_AsSsize_t(length);
	PyObject *bytes = count >= 0 ? PyBytes_FromStringAndSize(NULL, count) : NULL;
	char *status = bytes ? PyBytes_AsString(bytes) : NULL;

	for (int op = 0; status && op < count; op++)
		status[op] = (char)batchdev_get_status(self->batch, op);
	return bytes;
}

static PyObject *first_failure(struct program *self, PyObject *Py_UNUSED(unused))
{
	return PyLong_FromLong(batchdev_first_failure(self->batch));
}

static PyObject *ensure_idle(struct program *self, PyObject *Py_UNUSED(unused))
{
	return is_idle(self) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *enter(struct program *self, PyObject *Py_UNUSED(unused))
{
	if (!is_idle(self))
		return NULL;

	PyObject *address = PyLong_FromVoidPtr(self->batch);

	if (address)
		mark_running(self);
	return address;
}

static PyObject *leave(struct program *self, PyObject *Py_UNUSED(unused))
{
	self->running = false;
	Py_RETURN_NONE;
}

static PyObject *add_locked(struct program *self, PyObject *const *params, Py_ssize_t count)
{
	PyObject *value;

	(void)count;
	Py_BEGIN_CRITICAL_SECTION(&self->base);
	value = add(self, params);
	Py_END_CRITICAL_SECTION();
	return value;
}

#define LOCKED(function)                                                           \
	static PyObject *function##_locked(struct program *self, PyObject *params) \
	{                                                                          \
		PyObject *value;                                                   \
                                                                                   \
		Py_BEGIN_CRITICAL_SECTION(&self->base);                            \
		value = function(self, params);                                    \
		Py_END_CRITICAL_SECTION();                                         \
		return value;                                                      \
	}

LOCKED(add_check)
LOCKED(change_flags)
LOCKED(flags_of)
LOCKED(label)
LOCKED(place)
LOCKED(jump)
LOCKED(result)
LOCKED(statuses)
LOCKED(first_failure)
LOCKED(ensure_idle)
LOCKED(enter)
LOCKED(leave)

#define METHOD(name, function, flags)                                               \
	{                                                                           \
		name, (PyCFunction)(void (*)(void))(function##_locked), flags, NULL \
	}

static PyMethodDef methods[] = {
	METHOD("add", add, METH_FASTCALL),
	METHOD("add_check", add_check, METH_VARARGS),
	METHOD("change_flags", change_flags, METH_VARARGS),
	METHOD("flags_of", flags_of, METH_O),
	METHOD("label", label, METH_NOARGS),
	METHOD("place", place, METH_VARARGS),
	METHOD("jump", jump, METH_VARARGS),
	METHOD("result", result, METH_O),
	METHOD("statuses", statuses, METH_O),
	METHOD("first_failure", first_failure, METH_NOARGS),
	METHOD("ensure_idle", ensure_idle, METH_NOARGS),
	METHOD("__enter__", enter, METH_NOARGS),
	METHOD("__exit__", leave, METH_VARARGS),
	{ NULL, NULL, 0, NULL },
};

PyType_Spec bdpy_program_spec = {
	.name = "batchdev._native.BaseProgram",
	.basicsize = sizeof(struct program),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.slots = (PyType_Slot[]){ { Py_tp_new, new_program },
				  { Py_tp_dealloc, free_program },
				  { Py_tp_methods, methods },
				  { 0, NULL } },
};
