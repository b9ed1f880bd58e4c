/* SPDX-License-Identifier: MIT */
/* Whether a job that has work waiting should start another thread. */
#ifndef BD_ENGINE_GROWTH_H
#define BD_ENGINE_GROWTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bd_growth {
	/* Both count the calling thread. */
	unsigned int threads, most;
	bool is_automatic;
	/* The calling thread only takes results, so it is not counted against the CPUs. */
	bool caller_is_idle;
	/* How many descriptors one thread may need at once. */
	int descriptors;
	int64_t began;
	/* 0 until a thread is first wanted, as finding out takes a few calls. */
	unsigned int cpus;
};

/* One thread's clocks when it was last looked at. All zero if it has since been idle. */
struct bd_pace {
	int64_t time, cpu_time;
	long sleeps;
};

/* wanted is as in struct batchdev_options, but not 0. */
void bd_growth_init(struct bd_growth *growth, uint64_t wanted, int descriptors);

/* Given that this many items are done, how many more there is time for before a thread is due. */
size_t bd_growth_lone_items(const struct bd_growth *growth, size_t done);

/* Whether a job that has no thread yet will end too soon to repay one, at its pace so far. */
bool bd_growth_is_too_late(const struct bd_growth *growth, size_t done, size_t left);

/* For a thread at work to ask, with its own pace. */
bool bd_growth_is_due(struct bd_growth *growth, struct bd_pace *pace);

#endif
