/* SPDX-License-Identifier: MIT */
/* A sampler's paths. Each is held, which means open, or else loose: opened at every sample. */
#ifndef BD_JOBS_SAMPLER_SET_H
#define BD_JOBS_SAMPLER_SET_H

#include <batchdev/jobs.h>

#include "sampler_list.h"
#include "sampler_rules.h"

#define BD_SLOT_SIZE 4096

/* A held entry, and the result of its latest read. */
struct bd_held {
	int fd;
	int size;
	size_t index;
	char *slot;
};

struct bd_sampler_set {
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

/* Holds nothing yet. Free the set even if this fails. */
int bd_sampler_set_init(struct bd_sampler_set *set, const char *const *paths, size_t count);
void bd_sampler_set_free(struct bd_sampler_set *set);

/* Each takes constant time on average: the next refresh does the rest. */
int bd_sampler_set_add(struct bd_sampler_set *set, const char *path);
int bd_sampler_set_remove(struct bd_sampler_set *set, const char *path);

/* Make sure that each held file is the one that its path names now. */
int bd_sampler_set_refresh(struct bd_sampler_set *set, const struct batchdev_options *options);

/* Make loose each held file whose read failed, or filled its slot and so may not be whole. */
void bd_sampler_set_drop_failures(struct bd_sampler_set *set);

#endif
