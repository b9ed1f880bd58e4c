// SPDX-License-Identifier: MIT

#include "process.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>

struct bd_process *bd_process;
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

int bd_process_make(void)
{
	struct bd_process *none = NULL;
	struct bd_process *process;

	if (__atomic_load_n(&bd_process, __ATOMIC_ACQUIRE))
		return 0;
	process = mmap(NULL, sizeof(*process), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
	if (process == MAP_FAILED)
		return -errno;

	int error = madvise(process, sizeof(*process), MADV_WIPEONFORK) ? -errno : 0;

	if (error || !__atomic_compare_exchange_n(&bd_process, &none, process, false,
						  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		munmap(process, sizeof(*process));
	return error;
}
