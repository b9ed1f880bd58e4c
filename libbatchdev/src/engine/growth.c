// SPDX-License-Identifier: MIT

#include "growth.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/budget.h"
#include "cpus.h"
#include "executor.h"

/* About ten times what starting a thread costs, so a small job starts none. */
#define ALONE (500 * BD_MICROSECOND)
/* Less work than this does not repay counting the CPUs, and starting and joining a thread. */
#define LEAST_TO_SHARE (2 * BD_MILLISECOND)
#define PACE_PERIOD BD_MILLISECOND
/* Waiting for a disk means a sleep every few calls. Waiting for a lock is far rarer. */
#define CPU_PER_SLEEP (250 * BD_MICROSECOND)
/* A deeper queue than this made no disk faster. */
#define MOST_WAITING 32

void bd_growth_init(struct bd_growth *growth, uint64_t wanted, int descriptors)
{
	const bool is_automatic = wanted == BATCHDEV_THREADS_AUTO;

	*growth = (struct bd_growth){ .threads = 1,
				      .most = bd_min(wanted, BATCHDEV_MAX_THREADS),
				      .is_automatic = is_automatic,
				      .descriptors = descriptors,
				      .began = is_automatic ? bd_clock_now() : 0 };
}

size_t bd_growth_lone_items(const struct bd_growth *growth, size_t done)
{
	const int64_t spent = done ? bd_clock_now() - growth->began + 1 : ALONE;

	return spent < ALONE ? done * (ALONE - spent) / spent : 0;
}

bool bd_growth_is_too_late(const struct bd_growth *growth, size_t done, size_t left)
{
	return growth->is_automatic && growth->threads == 1 && done &&
	       left < done * LEAST_TO_SHARE / (bd_clock_now() - growth->began + 1);
}

static int64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * BD_SECOND + time.tv_usec * BD_MICROSECOND;
}

/* Time off the CPU would not show it alone, as a thread on a busy machine has that too. */
static bool mostly_sleeps(struct bd_pace *pace, int64_t now)
{
	const struct bd_pace before = *pace;
	struct rusage usage;

	if (now - before.time < PACE_PERIOD || getrusage(RUSAGE_THREAD, &usage))
		return false;
	*pace = (struct bd_pace){ now, nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
				  usage.ru_nvcsw };

	const int64_t worked = pace->cpu_time - before.cpu_time;

	return before.time && now - before.time > 2 * worked &&
	       pace->sleeps - before.sleeps > 1 + worked / CPU_PER_SLEEP;
}

static bool would_gain(struct bd_growth *growth, struct bd_pace *pace)
{
	const int64_t now = bd_clock_now();

	if (now - growth->began < ALONE)
		return false;
	if (!growth->cpus)
		growth->cpus = bd_usable_cpus();
	return growth->threads - growth->caller_is_idle < growth->cpus ||
	       (growth->threads < MOST_WAITING && mostly_sleeps(pace, now));
}

/*
 * A thread must never cost an item its descriptor. So each has a share of the highest
 * numbers, which are given out last and which no spare descriptor takes, and it starts
 * only if they are free. The first to start looks at the calling thread's share too.
 */
static bool has_descriptors(const struct bd_growth *growth)
{
	const int ceiling = bd_budget_ceiling();
	const int looked_at = growth->threads > 1 ? (int)growth->threads * growth->descriptors : 0;
	const int needed = ((int)growth->threads + 1) * growth->descriptors;

	if (needed > ceiling)
		return false;
	for (int fd = 2 * ceiling - needed; fd < 2 * ceiling - looked_at; fd++) {
		if (bd_syscall3(SYS_fcntl, fd, F_GETFD, 0) != -EBADF)
			return false;
	}
	return true;
}

bool bd_growth_is_due(struct bd_growth *growth, struct bd_pace *pace)
{
	if (growth->threads >= growth->most || (growth->is_automatic && !would_gain(growth, pace)))
		return false;
	if (has_descriptors(growth))
		return true;
	growth->most = growth->threads;
	return false;
}
