// SPDX-License-Identifier: MIT
/*
 * Braces are expanded while that gives few rules, so that *.{py,c} is hashed like *.py and *.c.
 * The rest are left to the matcher, unless they hold a slash or a **, which it never sees.
 */

#include "patterns.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LENGTH 65536
#define MAX_GROUPS 256
#define MAX_NESTING 16
#define FEW_RULES 256
#define MAX_EXPANDED (16 << 20)

static const char no_memory[] = "needs more memory than there is";

struct expansion {
	struct bd_rule_text *text;
	/* One slash anchors every choice, so a first pass only looks for one, and for faults. */
	bool is_first_pass, is_anchored;
	size_t size;
};

static const char *next_token(const char *at, const char *end)
{
	return bd_glob_next(at, end, BD_SYNTAX_OURS);
}

static const char *syntax_fault(const char *pattern)
{
	const char *end = strchr(pattern, '\0');
	int depth = 0, groups = 0;

	if (end - pattern > MAX_LENGTH)
		return "is longer than 65,536 bytes";
	for (const char *at = pattern, *next; at < end; at = next) {
		if (!(next = next_token(at, end)))
			return *at == '['
				       ? "has a [ with no ], a backward range or an unknown class"
				       : "ends in a backslash";
		groups += *at == '{';
		depth += (*at == '{') - (*at == '}');
		if (depth < 0)
			return "has a } with no {";
		if (depth > MAX_NESTING || groups > MAX_GROUPS)
			return "has braces more than 16 deep, or more than 256 pairs of them";
	}
	return depth ? "has a { with no }" : NULL;
}

/* The comma or the brace that ends the choice which starts here. */
static const char *choice_end(const char *at, const char *end)
{
	for (int depth = 0; depth || (*at != ',' && *at != '}'); at = next_token(at, end))
		depth += (*at == '{') - (*at == '}');
	return at;
}

static bool is_dots(const char *component, size_t length)
{
	return length <= 2 && strspn(component, ".") >= length;
}

static const char *add_pattern(struct expansion *expansion, char *pattern)
{
	char *end = strchr(pattern, '\0');
	const bool ends_in_slash = end > pattern && end[-1] == '/';
	const char *start = pattern + (*pattern == '/' ? 1 : strncmp(pattern, "./", 2) ? 0 : 2);
	int flags = ends_in_slash ? BD_RULE_DIRECTORIES_ONLY : 0;

	if (!expansion->is_first_pass) {
		end[-ends_in_slash] = '\0';
		flags |= expansion->is_anchored ? BD_RULE_ANCHORED : 0;
		bd_rule_text_add(expansion->text, flags, "%s", start);
		return NULL;
	}
	end -= ends_in_slash;
	expansion->is_anchored |= start > pattern;
	for (const char *at = start, *component = start;; at = next_token(at, end)) {
		if (!at)
			return "ends in a quoted slash";
		if (at < end && *at != '/')
			continue;
		if (is_dots(component, at - component) && strchr(pattern, '/'))
			return "can match nothing, as a part of its path is empty, . or ..";
		if (at >= end)
			return NULL;
		expansion->is_anchored = true;
		component = at + 1;
	}
}

/* Add head + middle + tail, where head has been expanded, as one of so many rules. */
static const char *expand(struct expansion *expansion, const char *head, int head_length,
			  const char *middle, int middle_length, const char *tail, size_t rules)
{
	const char *fault = NULL, *open, *close = NULL;
	char *pattern;
	const int length =
		asprintf(&pattern, "%.*s%.*s%s", head_length, head, middle_length, middle, tail);

	if (length < 0)
		return no_memory;

	const char *end = pattern + length;
	size_t choices = 0;

	for (open = pattern + head_length; open < end; open = next_token(close, end)) {
		close = open;
		if (*open != '{')
			continue;
		for (choices = 0; !choices || *close == ','; choices++)
			close = choice_end(close + 1, end);
		if (rules * choices <= FEW_RULES || memchr(open, '/', close - open) ||
		    memmem(open, close - open, "**", 2))
			break;
	}
	expansion->size += length + 1;
	if (expansion->size > MAX_EXPANDED)
		fault = "has too many choices that hold a slash or **";
	else if (open == end)
		fault = add_pattern(expansion, pattern);
	rules = rules > FEW_RULES ? rules : rules * choices;
	for (const char *at = open, *next; !fault && open < end && at < close; at = next) {
		next = choice_end(at + 1, end);
		fault = expand(expansion, pattern, open - pattern, at + 1, next - at - 1, close + 1,
			       rules);
	}
	free(pattern);
	return fault;
}

/* With no text, it is only checked. */
static const char *compile(struct bd_rule_text *text, const char *pattern)
{
	struct expansion expansion = { .text = text, .is_first_pass = true };
	const char *fault = syntax_fault(pattern);

	if (!fault)
		fault = expand(&expansion, "", 0, "", 0, pattern, 1);
	if (fault || !text)
		return fault;
	expansion.is_first_pass = false;
	expansion.size = 0;
	return expand(&expansion, "", 0, "", 0, pattern, 1);
}

const char *bd_pattern_fault(const char *pattern)
{
	return compile(NULL, pattern);
}

int bd_patterns_compile(struct bd_scope **scope, const char *const *patterns)
{
	struct bd_rule_text text;
	struct bd_rules *rules;

	*scope = NULL;
	if (!patterns)
		return 0;
	if (bd_rule_text_open(&text))
		return -ENOMEM;
	for (; *patterns; patterns++) {
		const char *fault = compile(&text, *patterns);

		if (fault) {
			bd_rule_text_free(&text);
			return fault == no_memory ? -ENOMEM : -EINVAL;
		}
	}

	const int error = bd_rules_new(&rules, &text, BD_SYNTAX_OURS);

	return error ? error : bd_scope_add(scope, rules);
}
