/* SPDX-License-Identifier: MIT */
#ifndef BD_ENGINE_THREAD_H
#define BD_ENGINE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Start a thread that takes none of the program's signals, but only bd_interrupt_signal(). */
bool bd_thread_start(pthread_t *id, size_t stack_size, void *(*run)(void *), void *argument);

#endif
