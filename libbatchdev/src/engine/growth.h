/* SPDX-License-Identifier: MIT */
/* Whether a job that has work waiting should start another thread. */
#ifndef BD_ENGINE_GROWTH_H
#define BD_ENGINE_GROWTH_H

#include <stdbool.h>
#include <stdint.h>

struct bd_growth {
	/* Both count the calling thread. */
	unsigned int threads, most;
	bool is_automatic;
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

/* For a thread at work to ask, with its own pace. */
bool bd_growth_is_due(struct bd_growth *growth, struct bd_pace *pace);

#endif
