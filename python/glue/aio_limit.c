// SPDX-License-Identifier: MIT

#include "aio_limit.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/budget.h"

/* The driver has ring memory for this many batches at once. */
#define MOST_THREADS 128
/* The least that a job's thread can work with. A batch has one file open at a time. */
#define JOB_DESCRIPTORS 4
#define MOST_PROBES 4096
/* The kernel counts a thread until a moment after its last instruction. */
#define EXIT_TIME (200 * BD_MILLISECOND)

/* Helpers are among the threads, but not the workers. */
static atomic_int threads, workers, descriptors;
static _Atomic int64_t last_exit;

static int add(atomic_int *count, int change)
{
	return atomic_fetch_add(count, change) + change;
}

/* The highest numbers are given out last. To find many, a sample of them will do. */
static bool are_free(int wanted)
{
	const int stride = 1 + wanted / 32;
	int fd = bd_soft_limit(RLIMIT_NOFILE) - stride;

	for (int probes = 0; wanted > 0 && fd >= 0 && probes < MOST_PROBES; probes++, fd -= stride)
		wanted -= fcntl(fd, F_GETFD) < 0 ? stride : 0;
	return wanted <= 0;
}

static int descriptors_for(enum bdpy_share share)
{
	return share == BDPY_FOR_BATCH ? 1 : JOB_DESCRIPTORS;
}

/* Returns how many workers are left. */
static int release(enum bdpy_share share)
{
	add(&threads, -1);
	add(&descriptors, -descriptors_for(share));
	return add(&workers, -(share != BDPY_FOR_HELPER));
}

/* Half of what the system allows is left to the program, and half of the rest to workers. */
bool bdpy_limit_take(enum bdpy_share share)
{
	const int scale = share == BDPY_FOR_HELPER ? 2 : 1;
	const int running = scale * add(&threads, 1);
	const int held = scale * add(&descriptors, descriptors_for(share));

	if ((share != BDPY_FOR_HELPER && add(&workers, 1) == 1) ||
	    (running <= MOST_THREADS && 2 * running <= bd_soft_limit(RLIMIT_NPROC) &&
	     are_free(2 * held)))
		return true;
	release(share);
	return false;
}

void bdpy_limit_give(enum bdpy_share share)
{
	last_exit = bd_clock_now();
	release(share);
}

bool bdpy_limit_give_unused(enum bdpy_share share)
{
	return release(share) > 0 || bd_clock_now() - last_exit < EXIT_TIME;
}

void bdpy_limit_reset(void)
{
	threads = workers = descriptors = 0;
}

static bool take_for_helper(void)
{
	return bdpy_limit_take(BDPY_FOR_HELPER);
}

static void give_for_helper(void)
{
	bdpy_limit_give(BDPY_FOR_HELPER);
}

const struct bd_thread_limit bdpy_helper_limit = { take_for_helper, give_for_helper };
