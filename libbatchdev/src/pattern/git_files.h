/* SPDX-License-Identifier: MIT */
/* Reading git's small files, from one directory of a traversal. One descriptor is open at most. */
#ifndef BD_PATTERN_GIT_FILES_H
#define BD_PATTERN_GIT_FILES_H

#include <stdbool.h>
#include <stddef.h>

#define BD_GIT_MAX_FILE (32 << 20)

/* A symbolic link counts as absent, as a .gitignore that is one does to git. */
#define BD_GIT_NO_FOLLOW 1
/* So does a file in a directory that may not be searched, such as another user's home. */
#define BD_GIT_IF_REACHABLE 2

struct bd_git_files {
	/* Where relative paths start. */
	int dir_fd;
	/* A copy of the variables that bear on git, ending with NULL. */
	char *const *environment;
	/* The first failure. After it nothing more is read, so callers check only at the end. */
	int error;
	char *failed_path;
};

/* Threads can't use getenv() while the program may change its environment. Give it to free(). */
char **bd_git_copy_environment(void);
const char *bd_git_getenv(const struct bd_git_files *files, const char *name);

void bd_git_fail(struct bd_git_files *files, int error, const char *path);

/* Each of these returns memory to be freed, or NULL. A NULL argument gives NULL. */

/* path, from directory unless it is absolute. */
char *bd_git_join(struct bd_git_files *files, const char *directory, const char *path);
char *bd_git_real_path(struct bd_git_files *files, const char *path);

/* The contents of directory/path and a NUL. What is absent or no regular file is no failure. */
char *bd_git_read(struct bd_git_files *files, const char *directory, const char *path, int flags,
		  size_t *size);

/* The length of a byte-order mark at the start of the text. */
size_t bd_git_bom_length(const char *text);

#endif
