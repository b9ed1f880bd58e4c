// SPDX-License-Identifier: MIT

#include "diagnose/search.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum bd_search bd_search_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	enum bd_search outcome = BD_SEARCH_ABSENT;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return BD_SEARCH_UNREADABLE;
	while (outcome == BD_SEARCH_ABSENT && getline(&line, &size, file) >= 0) {
		if (strstr(line, text))
			outcome = BD_SEARCH_FOUND;
	}
	if (outcome == BD_SEARCH_ABSENT && !feof(file))
		outcome = BD_SEARCH_UNREADABLE;
	free(line);
	fclose(file);
	return outcome;
}

bool bd_search_module(const char *release)
{
	char index[PATH_MAX];

	snprintf(index, sizeof(index), "/lib/modules/%s/modules.dep", release);
	return bd_search_file(index, "/batchdev.ko") == BD_SEARCH_FOUND;
}
