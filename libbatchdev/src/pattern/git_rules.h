/* SPDX-License-Identifier: MIT */
/* The syntax of a .gitignore file. */
#ifndef BD_PATTERN_GIT_RULES_H
#define BD_PATTERN_GIT_RULES_H

#include "scope.h"

/* Add a file's rules, as bd_scope_add() does. A NUL must follow its contents, which are changed. */
int bd_git_rules_add(struct bd_scope **scope, char *contents, size_t size, bool ignores_case);

#endif
