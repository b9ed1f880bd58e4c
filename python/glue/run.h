/* SPDX-License-Identifier: MIT */
/* The state of one library call that takes options. */
#ifndef BDPY_RUN_H
#define BDPY_RUN_H

#include <Python.h>
#include <batchdev/backend.h>

struct bdpy_run {
	/* First, so that a pointer to the run is one to its options. */
	struct batchdev_options options;
	struct batchdev_report report;
	int64_t next_check_ms;
	uint64_t wrapped_signals;
	/* What a Python signal handler raised. */
	PyObject *type, *value, *traceback;
};

/* Set in a thread whose job a task awaits: its runs end once this is not zero. */
extern __thread volatile sig_atomic_t *bdpy_obeyed_flag;

/* Whether a task awaits this thread's job, so that a loop needs the GIL often. */
bool bdpy_is_awaited(void);

/*
 * Around a call that is mostly over in microseconds, less than wrapping the signal handlers takes.
 * They are wrapped if it lasts. The second returns -1 with what a handler raised.
 */
void bdpy_run_begin(struct bdpy_run *run);
int bdpy_run_end(struct bdpy_run *run);

#endif
