/* SPDX-License-Identifier: MIT */
/* A list of glob patterns, as fnmatch(3) takes them, to match names against. */
#ifndef BD_TREE_PATTERNS_H
#define BD_TREE_PATTERNS_H

#include <stdbool.h>

struct bd_pattern;

/* A copy of an array that ends with NULL, to be given to free(). NULL for NULL. */
int bd_patterns_new(struct bd_pattern **patterns, const char *const *texts);

/* Whether any of them matches the whole name. */
bool bd_patterns_match(const struct bd_pattern *patterns, const char *name);

#endif
