// SPDX-License-Identifier: MIT

#include "patterns.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* One with no text ends the array, and the texts follow that. */
struct bd_pattern {
	const char *text;
	/* Its plain end, such as ".c". Comparing that turns most names away at a tenth of the cost.
	 */
	const char *tail;
	size_t tail_length;
};

int bd_patterns_new(struct bd_pattern **patterns, const char *const *texts)
{
	size_t count = 0, size = sizeof(**patterns);

	*patterns = NULL;
	if (!texts)
		return 0;
	for (; texts[count]; count++)
		size += sizeof(**patterns) + strlen(texts[count]) + 1;
	*patterns = calloc(1, size);
	if (!*patterns)
		return -ENOMEM;

	char *text = (char *)(*patterns + count + 1);

	for (size_t index = 0; index < count; index++) {
		char *end = stpcpy(text, texts[index]), *tail = end;

		while (tail > text && !strchr("*?[]\\", tail[-1]))
			tail--;
		(*patterns)[index] = (struct bd_pattern){ text, tail, end - tail };
		text = end + 1;
	}
	return 0;
}

bool bd_patterns_match(const struct bd_pattern *patterns, const char *name)
{
	const size_t length = strlen(name);

	for (const struct bd_pattern *pattern = patterns; pattern->text; pattern++) {
		if (pattern->tail_length <= length &&
		    !memcmp(name + length - pattern->tail_length, pattern->tail,
			    pattern->tail_length) &&
		    !fnmatch(pattern->text, name, 0))
			return true;
	}
	return false;
}
