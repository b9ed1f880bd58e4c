// SPDX-License-Identifier: MIT

#include "filter.h"

#include <batchdev/scan.h>
#include <dirent.h>
#include <stdlib.h>

static bool is_valid(const struct batchdev_filter *given, bool is_search)
{
	const uint32_t flags = BATCHDEV_WALK_ONE_FILE_SYSTEM | (is_search ? BATCHDEV_SCAN_STAT : 0);

	return !(given->flags & ~flags) &&
	       (is_search || !(given->include || given->max_depth || given->types)) &&
	       !(given->reserved[0] | given->reserved[1] | given->reserved[2] | given->reserved[3]);
}

int bd_filter_init(struct bd_filter *filter, const struct batchdev_filter *given, bool is_search)
{
	static const struct batchdev_filter none;

	given = given ? given : &none;
	*filter = (struct bd_filter){
		.max_depth = given->max_depth ? given->max_depth : SIZE_MAX,
		.types = given->types ? given->types : BD_EVERY_TYPE,
		.one_file_system = given->flags & BATCHDEV_WALK_ONE_FILE_SYSTEM,
	};
	if (!is_valid(given, is_search))
		return -EINVAL;

	const int error = bd_patterns_new(&filter->include, given->include);

	return error ? error : bd_patterns_new(&filter->exclude, given->exclude);
}

void bd_filter_destroy(struct bd_filter *filter)
{
	free(filter->include);
	free(filter->exclude);
	*filter = (struct bd_filter){ 0 };
}

bool bd_filter_gives(const struct bd_filter *filter, const char *name, unsigned int type)
{
	return filter->types >> type & 1 &&
	       (!filter->include || bd_patterns_match(filter->include, name));
}

bool bd_filter_keeps(const struct bd_filter *filter, const char *name, unsigned int type)
{
	return (type == DT_DIR || type == DT_UNKNOWN || bd_filter_gives(filter, name, type)) &&
	       !(filter->exclude && bd_patterns_match(filter->exclude, name));
}
