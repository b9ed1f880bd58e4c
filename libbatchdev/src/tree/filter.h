/* SPDX-License-Identifier: MIT */
/* Which entries a job on a tree sees. */
#ifndef BD_TREE_FILTER_H
#define BD_TREE_FILTER_H

#include "directory.h"
#include "patterns.h"

struct bd_filter {
	struct bd_pattern *include, *exclude;
	size_t max_depth;
	unsigned int types;
	bool one_file_system;
};

/* given may be NULL. Only a search may use all of it. Destroy the filter even after an error. */
int bd_filter_init(struct bd_filter *filter, const struct batchdev_filter *given, bool is_search);
void bd_filter_destroy(struct bd_filter *filter);

static inline bool bd_filter_keeps_all(const struct bd_filter *filter)
{
	return !filter->include && !filter->exclude && filter->types == BD_EVERY_TYPE;
}

/* Whether the entry stays in its directory's listing, to be given or entered. */
bool bd_filter_keeps(const struct bd_filter *filter, const char *name, unsigned int type);

/* Whether a search gives an entry that was kept. */
bool bd_filter_gives(const struct bd_filter *filter, const char *name, unsigned int type);

#endif
