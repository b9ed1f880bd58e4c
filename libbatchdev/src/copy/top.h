/* SPDX-License-Identifier: MIT */
/* Making the top of a tree's copy, which must not be where the traversal would meet it. */
#ifndef BD_COPY_TOP_H
#define BD_COPY_TOP_H

#include "replace/copier.h"
#include "tree/filter.h"

/* 1 if the directory is the outer one or below it, 0 if not, or an error. */
int bd_is_within(struct bd_copier *copier, struct bd_place directory, struct bd_identity outer);

struct bd_top {
	struct bd_place from, to;
	const struct bd_filter *filter;
	bool may_exist;
	/* The job may leave out other names too, so only the traversal can tell if it meets it. */
	bool may_be_within;
	/* Nothing is made. If it would have been, is_new is set and the error is -ENOENT. */
	bool only_checks;
	/* These two are results. */
	struct bd_identity source;
	bool is_new;
};

/*
 * Make it, with its parents, and return a descriptor. Nothing is made for a source that can't be
 * read. -EINVAL if it would be within the source, and no name on the way there is left out.
 */
int bd_top_make(struct bd_copier *copier, struct bd_top *top);

/*
 * -EINVAL if the directory that is to be at the path missing from place is within the outer one, by
 * names that the filter would not leave out of the source.
 */
int bd_top_check_unreached(struct bd_copier *copier, const struct bd_top *top,
			   struct bd_place place, struct bd_identity outer, const char *missing);

#endif
