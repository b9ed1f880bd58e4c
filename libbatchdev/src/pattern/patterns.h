/* SPDX-License-Identifier: MIT */
/* The patterns of include and exclude: checking them, and making rules of them. */
#ifndef BD_PATTERN_PATTERNS_H
#define BD_PATTERN_PATTERNS_H

#include "scope.h"

/* The top's scope, for an array that ends with NULL; NULL for NULL. -EINVAL if one is malformed. */
int bd_patterns_compile(struct bd_scope **scope, const char *const *patterns);

/* What is wrong with a pattern, to follow "it", or NULL if nothing is. */
const char *bd_pattern_fault(const char *pattern);

#endif
