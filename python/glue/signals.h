/* SPDX-License-Identifier: MIT */
/*
 * Python's own signal handler leaves nothing that can be read without the GIL. So that a
 * signal is seen before the next call, which may block or be slow, each one that Python
 * handles is wrapped for the length of a run. Only the main thread does this.
 */
#ifndef BDPY_SIGNALS_H
#define BDPY_SIGNALS_H

#include <Python.h>
#include <signal.h>
#include <stdbool.h>

/* Set by each wrapped signal. */
extern volatile sig_atomic_t bdpy_signal_seen;

/* -1 with an exception set. */
int bdpy_signals_init(void);

/* Whether this is the thread in which Python runs handlers. */
bool bdpy_in_main_thread(void);

/* Wrap those that are not yet, and add each to *wrapped. -1 with an exception set. */
int bdpy_signals_wrap(uint64_t *wrapped);
void bdpy_signals_unwrap(uint64_t *wrapped);

#endif
