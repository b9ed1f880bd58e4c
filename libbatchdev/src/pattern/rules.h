/* SPDX-License-Identifier: MIT */
/*
 * A list of rules, kept as a trie of path components:
 *
 *   src/a.c  src/b?  *.o       root -- src -- a.c
 *                                |       `--- b?
 *                                `---- ** --- *.o
 *
 * A traversal remembers which nodes a directory has reached (scope.h), so only an entry's own
 * name is ever matched. Children are hashed by their plain text, so most rules cost it nothing.
 */
#ifndef BD_PATTERN_RULES_H
#define BD_PATTERN_RULES_H

#include <stdint.h>
#include <stdio.h>

#include "glob.h"

#define BD_RULE_NEGATED 1
#define BD_RULE_DIRECTORIES_ONLY 2
/* It matches the path from the top. Otherwise it matches a name at any depth. */
#define BD_RULE_ANCHORED 4

/* Of all the rules in one list. Each may take 100 bytes. */
#define BD_MAX_COMPONENTS 2000000
#define BD_MAX_KEY 63

/* Nodes are named by their index. The root's is 0, which also stands for none. */
struct bd_node {
	/* Which pairs of neighbouring bytes a name must have, to match. */
	uint64_t pairs;
	/* A bit for each length of the plain starts, and ends, by which children are hashed. */
	uint64_t prefix_lengths, suffix_lengths;
	uint32_t offset, length;
	uint32_t parent;
	/* Two children that are in no hash table: the **, and the first with no plain start or end.
	 */
	uint32_t globstar, first_unkeyed;
	uint32_t next_by_text, next_by_key;
	/* The last rule to end here, for a file and for a directory: 2 * its number + negated. */
	uint32_t last_rule[2];
	bool is_plain, is_globstar, has_children;
	/* A negated rule ends here or below. */
	bool leads_to_negated;
};

struct bd_rules {
	enum bd_syntax syntax;
	unsigned int hash_shift;
	uint32_t count;
	char *text;
	uint32_t *by_text, *by_key;
	struct bd_node nodes[];
};

/* The input of bd_rules_new(): for each rule a byte of flags, its pattern, and a NUL. */
struct bd_rule_text {
	FILE *stream;
	char *bytes;
	size_t size;
	bool is_incomplete;
};

/* A name, with the hashes of its starts and ends. */
struct bd_name {
	const char *text;
	size_t length;
	uint64_t pairs;
	uint32_t whole, prefixes[BD_MAX_KEY + 1], suffixes[BD_MAX_KEY + 1];
};

int bd_rule_text_open(struct bd_rule_text *text);
__attribute__((format(printf, 3, 4))) void bd_rule_text_add(struct bd_rule_text *text, int flags,
							    const char *format, ...);
void bd_rule_text_free(struct bd_rule_text *text);

/* It takes the text, even if it fails. A malformed rule matches nothing. -EFBIG for too many. */
int bd_rules_new(struct bd_rules **made, struct bd_rule_text *text, enum bd_syntax syntax);
void bd_rules_free(struct bd_rules *rules);

void bd_name_init(struct bd_name *name, const char *text, size_t length);

typedef void bd_node_visitor(void *context, const struct bd_node *node);

/* Visit each child that matches the name, other than a **. One may be visited again. */
void bd_rules_match(const struct bd_rules *rules, const struct bd_node *node,
		    const struct bd_name *name, bd_node_visitor *visit, void *context);

#endif
