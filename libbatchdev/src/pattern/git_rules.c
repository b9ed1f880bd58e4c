// SPDX-License-Identifier: MIT

#include "git_rules.h"

#include <errno.h>
#include <string.h>

#include "git_files.h"

/* Returns the new end. A quoted space stays. */
static char *trim_spaces(char *line)
{
	char *end = line;

	for (char *at = line; *at; at++) {
		if (*at == ' ')
			continue;
		at += *at == '\\' && at[1];
		end = at + 1;
	}
	*end = '\0';
	return end;
}

/*
 * git takes off a path's plain start before it matches the rest. So a ** that directly follows
 * that start crosses directories, even in the middle of a name. Two ordinary rules say the same.
 */
static bool add_joined_globstar(struct bd_rule_text *text, int flags, char *pattern)
{
	char *stars = pattern + strcspn(pattern, "*?[\\"), *rest = stars + strspn(stars, "*");
	const bool is_quoted = *rest == '\\';

	if (stars == pattern || stars[-1] == '/' || rest - stars < 2 ||
	    (*rest && rest[is_quoted] != '/'))
		return false;

	size_t run;

	/* More of them in a row add nothing. */
	while (*rest == '/' && (run = strspn(rest + 1, "*")) >= 2 &&
	       (!rest[1 + run] || rest[1 + run] == '/'))
		rest += 1 + run;
	*stars = '\0';
	bd_rule_text_add(text, flags, "%s*/**%s", pattern, rest + is_quoted);
	if (!is_quoted)
		bd_rule_text_add(text, flags, "%s%s", pattern, *rest ? rest + 1 : "*");
	return true;
}

static void add_line(struct bd_rule_text *text, char *line)
{
	char *end = trim_spaces(line);
	int flags = *line == '!' ? BD_RULE_NEGATED : 0;

	line += *line == '!';
	if (end > line && end[-1] == '/') {
		flags |= BD_RULE_DIRECTORIES_ONLY;
		end[-1] = '\0';
	}
	if (strchr(line, '/')) {
		flags |= BD_RULE_ANCHORED;
		line += *line == '/';
		if (add_joined_globstar(text, flags, line))
			return;
	}
	if (*line)
		bd_rule_text_add(text, flags, "%s", line);
}

int bd_git_rules_add(struct bd_scope **scope, char *contents, size_t size, bool ignores_case)
{
	char *const end = contents + size;
	struct bd_rule_text text;
	struct bd_rules *rules;

	if (bd_rule_text_open(&text))
		return -ENOMEM;
	for (char *line = contents + bd_git_bom_length(contents), *next; line < end;
	     line = next + 1) {
		next = memchr(line, '\n', end - line) ?: end;
		next[next > line && next[-1] == '\r' ? -1 : 0] = '\0';
		if (*line != '#')
			add_line(&text, line);
	}

	const int error =
		bd_rules_new(&rules, &text, ignores_case ? BD_SYNTAX_GIT_FOLDED : BD_SYNTAX_GIT);

	return error ? error : bd_scope_add(scope, rules);
}
