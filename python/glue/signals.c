// SPDX-License-Identifier: MIT

#include "signals.h"

#include <pthread.h>

#define LAST_SIGNAL 64

volatile sig_atomic_t bdpy_signal_seen;

static struct sigaction inner[LAST_SIGNAL + 1];
static pthread_t main_thread;
/* Of the module _signal, whose wrapper in signal is a hundred times slower. */
static PyObject *getsignal, *arguments[LAST_SIGNAL + 1];

static void become_main_thread(void)
{
	__atomic_store_n(&main_thread, pthread_self(), __ATOMIC_RELAXED);
}

static int note_main_thread(void *unused)
{
	(void)unused;
	become_main_thread();
	return 0;
}

/* A pending call runs where handlers do. The module threading can't tell: gevent patches it. */
int bdpy_signals_init(void)
{
	PyObject *module = PyImport_ImportModule("_signal");

	getsignal = module ? PyObject_GetAttrString(module, "getsignal") : NULL;
	Py_XDECREF(module);
	for (int number = 1; getsignal && number <= LAST_SIGNAL; number++) {
		if (!(arguments[number] = Py_BuildValue("(i)", number)))
			return -1;
	}
	if (getsignal && (Py_AddPendingCall(note_main_thread, NULL) ||
			  pthread_atfork(NULL, NULL, become_main_thread)))
		PyErr_NoMemory();
	return PyErr_Occurred() ? -1 : 0;
}

bool bdpy_in_main_thread(void)
{
	return pthread_equal(pthread_self(), __atomic_load_n(&main_thread, __ATOMIC_RELAXED));
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (inner[number].sa_flags & SA_SIGINFO)
		inner[number].sa_sigaction(number, info, context);
	else
		inner[number].sa_handler(number);
	/* Pairs with the fence in run_handlers(), as this may be any thread. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	bdpy_signal_seen = 1;
}

static bool wrap(int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) || action.sa_handler == SIG_DFL ||
	    action.sa_handler == SIG_IGN || action.sa_sigaction == on_signal)
		return false;
	inner[number] = action;
	action.sa_sigaction = on_signal;
	action.sa_flags |= SA_SIGINFO;
	return !sigaction(number, &action, NULL);
}

int bdpy_signals_wrap(uint64_t *wrapped)
{
	for (int number = 1; number <= LAST_SIGNAL; number++) {
		PyObject *handler = PyObject_Call(getsignal, arguments[number], NULL);

		if (!handler)
			return -1;
		if (!PyLong_CheckExact(handler) && handler != Py_None && wrap(number))
			*wrapped |= UINT64_C(1) << (number - 1);
		Py_DECREF(handler);
	}
	return 0;
}

void bdpy_signals_unwrap(uint64_t *wrapped)
{
	for (; *wrapped; *wrapped &= *wrapped - 1) {
		const int number = __builtin_ctzll(*wrapped) + 1;
		struct sigaction found;

		/* A handler that was set during the run stays. */
		if (!sigaction(number, &inner[number], &found) && found.sa_sigaction != on_signal)
			sigaction(number, &found, NULL);
	}
}
