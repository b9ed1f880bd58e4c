/* SPDX-License-Identifier: MIT */
/*
 * Walking a path is much of the cost of stat or open. So where many neighbours are
 * in one directory, that is opened for the length of a chunk and they are named from it.
 */
#ifndef BD_JOBS_SHORTCUT_H
#define BD_JOBS_SHORTCUT_H

#include <stddef.h>

#define BD_MOST_SHORTCUTS 8

struct bd_shortcuts {
	/* Where the job's paths start. */
	int dir_fd;
	unsigned int count;
	int fds[BD_MOST_SHORTCUTS];
};

struct bd_place {
	int dir_fd;
	const char *path;
};

/*
 * Give places to the first paths, and return to how many: at least one. They are
 * good until the next call, or bd_shortcuts_close().
 */
size_t bd_shortcuts_plan(struct bd_shortcuts *shortcuts, const char *const *paths, size_t count,
			 struct bd_place *places);
void bd_shortcuts_close(struct bd_shortcuts *shortcuts);

#endif
