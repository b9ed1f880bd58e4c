// SPDX-License-Identifier: MIT
/* Stat all of a tree with one of libc's walks: run_walker nftw|fts|scandir DIRECTORY */

#include <dirent.h>
#include <fts.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int visit(const char *, const struct stat *, int type, struct FTW *)
{
	return type == FTW_NS;
}

static int scan(const char *top)
{
	struct dirent **entries;
	const int count = scandir(top, &entries, NULL, alphasort);
	int failed = count < 0;

	for (int i = 0; i < count; free(entries[i++])) {
		char path[PATH_MAX];
		struct stat status;

		(void)snprintf(path, sizeof(path), "%s/%s", top, entries[i]->d_name);
		if (entries[i]->d_name[0] != '.')
			failed |= lstat(path, &status) || (S_ISDIR(status.st_mode) && scan(path));
	}
	if (count >= 0)
		free(entries);
	return failed;
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;
	if (!strcmp(words[1], "nftw"))
		return nftw(words[2], visit, 16, FTW_PHYS);
	if (!strcmp(words[1], "scandir"))
		return scan(words[2]);

	FTS *walk = fts_open(words + 2, FTS_PHYSICAL, NULL);

	while (walk && fts_read(walk))
		continue;
	return !walk || fts_close(walk);
}
