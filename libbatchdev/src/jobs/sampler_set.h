/* SPDX-License-Identifier: MIT */
/* A sampler's paths. Each is held, which means open, or else loose: opened at every sample. */
#ifndef BD_JOBS_SAMPLER_SET_H
#define BD_JOBS_SAMPLER_SET_H

#include <batchdev/jobs.h>

#include "base/process.h"
#include "sampler_list.h"

#define BD_SLOT_SIZE 4096

/* A held entry, and the result of its latest read. */
struct bd_held {
	int fd;
	int size;
	size_t index;
	char *slot;
};

struct batchdev_sampler {
	/* The generation that is in a call, or 0. So a child of fork finds its copy free. */
	unsigned int busy_in;
	struct bd_sampler_list list;
	/* The list has changed since the rest was made to fit it. */
	bool is_stale;
	struct bd_view view;
	char (*slots)[BD_SLOT_SIZE];
	size_t slot_count, first_to_survey;

	/* Derived from the entries, and in their order. */
	struct bd_held *held;
	size_t held_count;
	const char **loose;
	size_t loose_count;
};

static inline bool bd_sampler_claim(struct batchdev_sampler *sampler)
{
	return __atomic_exchange_n(&sampler->busy_in, bd_generation, __ATOMIC_ACQUIRE) !=
	       bd_generation;
}

static inline int bd_sampler_release(struct batchdev_sampler *sampler, int result)
{
	__atomic_store_n(&sampler->busy_in, 0, __ATOMIC_RELEASE);
	return result;
}

/* Make sure that each held file is the one that its path names now. */
int bd_sampler_set_refresh(struct batchdev_sampler *set, const struct batchdev_options *options);

/* Make loose each held file whose read failed, or filled its slot and so may not be whole. */
void bd_sampler_set_drop_failures(struct batchdev_sampler *set);

#endif
