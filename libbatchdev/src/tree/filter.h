/* SPDX-License-Identifier: MIT */
/* Which entries a job on a tree sees. */
#ifndef BD_TREE_FILTER_H
#define BD_TREE_FILTER_H

#include <dirent.h>

#include "directory.h"
#include "pattern/selection.h"

struct bd_filter {
	/* For the top. Each directory gets its own once it is open. */
	struct bd_selection *selection;
	char **environment;
	size_t max_depth;
	unsigned int types;
	bool one_file_system;
};

/* given may be NULL. Only a search may use all of it. Destroy the filter even after an error. */
int bd_filter_init(struct bd_filter *filter, const struct batchdev_filter *given, bool is_search);
void bd_filter_destroy(struct bd_filter *filter);

static inline bool bd_filter_keeps_all(const struct bd_filter *filter)
{
	return !filter->selection && filter->types == BD_EVERY_TYPE;
}

/* Give an open directory its selection. top is the path by which it was opened, if it is the top.
 */
int bd_filter_enter(const struct bd_filter *filter, struct bd_directory *directory,
		    const char *top);

/* As bd_selection_match(), for any name in a directory that was entered. type is not DT_UNKNOWN. */
static inline unsigned int bd_filter_match(const struct bd_filter *filter,
					   const struct bd_directory *directory, const char *name,
					   unsigned int type)
{
	const unsigned int possible =
		(filter->types >> type & 1 ? BD_GIVES : 0) | (type == DT_DIR ? BD_ENTERS : 0);

	return possible && directory->selection
		       ? possible & bd_selection_match(directory->selection, name, type == DT_DIR)
		       : possible;
}

/*
 * 1 if a traversal of top would enter the directory at this path from it, 0 if not, or an error.
 * The path has no "..", and need not exist. It takes two descriptors.
 */
int bd_filter_reaches(const struct bd_filter *filter, int dir_fd, const char *top,
		      const char *path);

#endif
