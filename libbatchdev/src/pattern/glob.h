/* SPDX-License-Identifier: MIT */
/* Match one name against one component of a pattern: the text between two slashes. */
#ifndef BD_PATTERN_GLOB_H
#define BD_PATTERN_GLOB_H

#include <stdbool.h>
#include <stddef.h>

enum bd_syntax {
	/* For include and exclude: braces give choices, and ? matches a character of UTF-8. */
	BD_SYNTAX_OURS,
	/* Braces are plain text, and ? matches a byte. */
	BD_SYNTAX_GIT,
	/* The same under core.ignoreCase. The name and the plain text must be in lower case. */
	BD_SYNTAX_GIT_FOLDED,
};

/* Step over a byte, a quoted byte or a bracket expression. NULL if that is malformed. */
const char *bd_glob_next(const char *glob, const char *end, enum bd_syntax syntax);

/* The glob must be well formed. The time is at most the product of the two lengths. */
bool bd_glob_matches(const char *glob, const char *end, enum bd_syntax syntax, const char *name,
		     size_t length);

static inline char bd_ascii_lower(char byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

#endif
