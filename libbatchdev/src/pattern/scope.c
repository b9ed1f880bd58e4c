// SPDX-License-Identifier: MIT

#include "scope.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/array.h"

/* A node whose children are tried on the directory's entries. */
struct cursor {
	const struct bd_rules *rules;
	const struct bd_node *node;
	/* A list that was added later has a higher one, and wins. */
	uint32_t level;
};

struct bd_scope {
	atomic_size_t references;
	struct bd_scope *parent;
	/* A ** holds in every directory below, so only the first scope to reach it has its cursor.
	 */
	const struct bd_scope *globstars_above;
	bool has_globstars, has_others, is_folded, is_incomplete;
	uint32_t level;
	struct bd_rules *owned;
	size_t count, capacity;
	struct cursor *cursors;
};

struct matching {
	const struct cursor *cursor;
	bool is_directory, goes_on;
	uint64_t last_rule;
	struct bd_scope *child;
};

struct bd_scope *bd_scope_get(struct bd_scope *scope)
{
	if (scope)
		atomic_fetch_add(&scope->references, 1);
	return scope;
}

void bd_scope_put(struct bd_scope *scope)
{
	while (scope && atomic_fetch_sub(&scope->references, 1) == 1) {
		struct bd_scope *parent = scope->parent;

		bd_rules_free(scope->owned);
		free(scope->cursors);
		free(scope);
		scope = parent;
	}
}

static void try_cursors(const struct bd_scope *scope, const char *text, bd_node_visitor *visit,
			struct matching *matching)
{
	const size_t length = strlen(text);
	char folded[length + 1];
	struct bd_name name;

	for (size_t index = 0; scope->is_folded && index <= length; index++)
		folded[index] = bd_ascii_lower(text[index]);
	bd_name_init(&name, scope->is_folded ? folded : text, length);
	for (const struct bd_scope *owner = scope; owner; owner = owner->globstars_above) {
		for (size_t index = 0; index < owner->count; index++) {
			const struct cursor *cursor = matching->cursor = &owner->cursors[index];

			if (owner == scope || cursor->node->is_globstar)
				bd_rules_match(cursor->rules, cursor->node, &name, visit, matching);
		}
	}
}

static void note_rule(void *context, const struct bd_node *node)
{
	struct matching *matching = context;
	const uint32_t rule = node->last_rule[matching->is_directory];
	const uint64_t ranked = (uint64_t)matching->cursor->level << 32 | rule;

	if (rule && ranked > matching->last_rule)
		matching->last_rule = ranked;
	matching->goes_on |= node->has_children || node->globstar;
}

unsigned int bd_scope_match(const struct bd_scope *scope, const char *name, bool is_directory)
{
	if (!scope)
		return 0;

	struct matching matching = { .is_directory = is_directory,
				     .goes_on = scope->has_globstars || scope->globstars_above };

	try_cursors(scope, name, note_rule, &matching);
	return (matching.last_rule && !(matching.last_rule & BD_RULE_NEGATED) ? BD_MATCHES : 0) |
	       (matching.goes_on ? BD_MAY_MATCH_BELOW : 0);
}

static bool has_node(const struct bd_scope *scope, const struct bd_node *node, bool above_too)
{
	for (; scope; scope = above_too ? scope->globstars_above : NULL) {
		for (size_t index = 0; index < scope->count; index++) {
			if (scope->cursors[index].node == node)
				return true;
		}
	}
	return false;
}

static void add_cursor(struct bd_scope *scope, struct cursor cursor)
{
	if (!BD_ARRAY_FIT(scope->cursors, scope->count, scope->capacity)) {
		scope->is_incomplete = true;
		return;
	}
	scope->cursors[scope->count++] = cursor;
	*(cursor.node->is_globstar ? &scope->has_globstars : &scope->has_others) = true;
}

static void reach_node(void *context, const struct bd_node *node)
{
	const struct matching *matching = context;
	const struct bd_rules *rules = matching->cursor->rules;
	const struct bd_node *globstar = &rules->nodes[node->globstar];
	const uint32_t level = matching->cursor->level;

	if (node->has_children && !has_node(matching->child, node, false))
		add_cursor(matching->child, (struct cursor){ rules, node, level });
	if (node->globstar && (node == rules->nodes || !has_node(matching->child, globstar, true)))
		add_cursor(matching->child, (struct cursor){ rules, globstar, level });
}

static struct bd_scope child_of(const struct bd_scope *parent)
{
	if (!parent)
		return (struct bd_scope){ 0 };
	return (struct bd_scope){
		.globstars_above = parent->has_globstars ? parent : parent->globstars_above,
		.is_folded = parent->is_folded,
		.level = parent->level,
	};
}

/* The child takes over the reference to its parent. */
static int replace(struct bd_scope **scope, const struct bd_scope *child)
{
	struct bd_scope *made = child->is_incomplete ? NULL : malloc(sizeof(*made));

	if (!made) {
		bd_rules_free(child->owned);
		free(child->cursors);
		return -ENOMEM;
	}
	memcpy(made, child, sizeof(*made));
	atomic_init(&made->references, 1);
	made->parent = *scope;
	*scope = made;
	return 0;
}

int bd_scope_add(struct bd_scope **scope, struct bd_rules *rules)
{
	struct bd_scope child = child_of(*scope);
	const struct cursor root = { rules, rules->nodes, ++child.level };

	child.owned = rules;
	child.is_folded = rules->syntax == BD_SYNTAX_GIT_FOLDED;
	for (size_t index = 0; *scope && index < (*scope)->count; index++) {
		if (!(*scope)->cursors[index].node->is_globstar)
			add_cursor(&child, (*scope)->cursors[index]);
	}
	reach_node(&(struct matching){ .cursor = &root, .child = &child }, root.node);
	return replace(scope, &child);
}

int bd_scope_descend(struct bd_scope **scope, const char *name)
{
	if (!*scope)
		return 0;

	struct bd_scope child = child_of(*scope);

	try_cursors(*scope, name, reach_node, &(struct matching){ .child = &child });
	/* Most directories have the same rules as their parent. */
	if (!child.count && !child.is_incomplete && !(*scope)->has_others)
		return 0;
	return replace(scope, &child);
}

bool bd_scope_follows_rename(const struct bd_scope *scope, const char *from, const char *to)
{
	if (!scope)
		return true;

	struct bd_scope old = child_of(scope), new = old;

	try_cursors(scope, from, reach_node, &(struct matching){ .child = &old });
	try_cursors(scope, to, reach_node, &(struct matching){ .child = &new });

	bool follows = !old.is_incomplete && !new.is_incomplete;

	for (size_t index = 0; follows && index < old.count; index++)
		follows = has_node(&new, old.cursors[index].node, false);
	for (size_t index = 0; follows && index < new.count; index++)
		follows = !new.cursors[index].node->leads_to_negated ||
			  has_node(&old, new.cursors[index].node, false);
	free(old.cursors);
	free(new.cursors);
	return follows;
}
