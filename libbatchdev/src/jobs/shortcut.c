// SPDX-License-Identifier: MIT

#include "shortcut.h"

#include <fcntl.h>

#include "parent.h"

/* Fewer would not repay opening the directory. */
#define FEWEST_NEIGHBOURS 16

/* A path that is too long as a whole must still fail. */
static bool is_in(const char *path, const char *directory, size_t length)
{
	if (strncmp(path, directory, length) != 0)
		return false;

	const char *end = strchrnul(path + length, '/');

	return !*end && end > path + length && end < path + PATH_MAX;
}

static bool ends_with(const char *text, size_t length, const char *end)
{
	return length >= strlen(end) && !memcmp(text + length - strlen(end), end, strlen(end));
}

/* -1 for any failure: the whole paths will then give each item its own error. */
static int open_directory(int dir_fd, const char *path, size_t length)
{
	char directory[PATH_MAX];

	/* In /proc/self/fd, the shortcut itself would show. */
	if (ends_with(path, length, "fd/") || ends_with(path, length, "fdinfo/"))
		return -1;
	*(char *)mempcpy(directory, path, length) = '\0';

	const long fd =
		bd_syscall3(SYS_openat, dir_fd, (long)directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && bd_spare_keep((int)fd) ? (int)fd : -1;
}

size_t bd_shortcuts_plan(struct bd_shortcuts *shortcuts, const char *const *paths, size_t count,
			 struct bd_place *places)
{
	size_t first = 0;

	bd_shortcuts_close(shortcuts);
	while (first < count && shortcuts->count < BD_MOST_SHORTCUTS) {
		const size_t length = bd_parent_length(paths[first]);
		size_t end = first;
		int fd = -1;

		while (length && end < count && is_in(paths[end], paths[first], length))
			end++;
		if (end - first >= FEWEST_NEIGHBOURS)
			fd = open_directory(shortcuts->dir_fd, paths[first], length);
		if (fd >= 0)
			shortcuts->fds[shortcuts->count++] = fd;
		do {
			places[first] =
				fd < 0 ? (struct bd_place){ shortcuts->dir_fd, paths[first] }
				       : (struct bd_place){ fd, paths[first] + length };
		} while (++first < end);
	}
	return first;
}

void bd_shortcuts_close(struct bd_shortcuts *shortcuts)
{
	while (shortcuts->count)
		bd_job_close(shortcuts->fds[--shortcuts->count]);
}
