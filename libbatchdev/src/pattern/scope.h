/* SPDX-License-Identifier: MIT */
/*
 * The rules that can still match in a directory. A scope never changes once it is made, and
 * holds a reference to its parent, so threads share scopes freely. NULL is one with no rules.
 */
#ifndef BD_PATTERN_SCOPE_H
#define BD_PATTERN_SCOPE_H

#include "rules.h"

struct bd_scope;

/* The last rule that matches the entry is not negated. */
#define BD_MATCHES 1U
/* A rule may match something below it. */
#define BD_MAY_MATCH_BELOW 2U

/* Replace *scope with one that also has these rules, which come last. It takes them. */
int bd_scope_add(struct bd_scope **scope, struct bd_rules *rules);

/* Replace *scope with that of its subdirectory. After a failure, either leaves it as it was. */
int bd_scope_descend(struct bd_scope **scope, const char *name);

/*
 * Whether each rule that goes on into one subdirectory would go on into the other, and no new
 * negated one would.
 */
bool bd_scope_follows_rename(const struct bd_scope *scope, const char *from, const char *to);

unsigned int bd_scope_match(const struct bd_scope *scope, const char *name, bool is_directory);

struct bd_scope *bd_scope_get(struct bd_scope *scope);
void bd_scope_put(struct bd_scope *scope);

#endif
