/* SPDX-License-Identifier: MIT */
/* A sampler's paths in order, with a hash table so that removing one does not search them all. */
#ifndef BD_JOBS_SAMPLER_LIST_H
#define BD_JOBS_SAMPLER_LIST_H

#include <stdbool.h>
#include <stddef.h>

#include "sampler_rules.h"

struct bd_sampled {
	/* NULL in a gap, which a removed entry leaves. */
	char *path;
	bool may_be_held;
	/* It has been held, or found unfit for that, in the present view. */
	bool is_surveyed;
	struct bd_kept_file file;
	uint32_t hash;
	/* One more than the index of the next older entry in its bucket, or 0. */
	size_t older;
};

/* All zero when empty. */
struct bd_sampler_list {
	struct bd_sampled *entries;
	/* count includes the gaps. capacity is also the number of buckets. */
	size_t count, gaps, capacity, holdable;
	size_t *buckets;
};

/* These two may move the entries. path is copied. The second fills the hash table anew. */
int bd_sampler_list_add(struct bd_sampler_list *list, const char *path);
void bd_sampler_list_close_gaps(struct bd_sampler_list *list);

/* Remove the last entry with this path, and close its file. -ENOENT if there is none. */
int bd_sampler_list_remove(struct bd_sampler_list *list, const char *path);
void bd_sampler_list_free(struct bd_sampler_list *list);

#endif
