// SPDX-License-Identifier: MIT

#include "fork.h"

#include <pthread.h>

unsigned int bd_generation = 1;

static void count_fork(void)
{
	bd_generation++;
}

/* On loading, since a first use may be in a signal handler, or beside another thread's fork. */
static __attribute__((constructor)) void start_counting_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}
