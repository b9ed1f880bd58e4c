/* SPDX-License-Identifier: MIT */
/* Finding a repository, as git does. */
#ifndef BD_PATTERN_GIT_REPOSITORY_H
#define BD_PATTERN_GIT_REPOSITORY_H

#include "git_files.h"

/* All are NULL if there is none. */
struct bd_repository {
	char *work_tree;
	char *git_directory;
	/* What a linked worktree shares with the main one. Otherwise the same as git_directory. */
	char *common_directory;
};

/* The one whose .git is in this directory. */
struct bd_repository bd_repository_at(struct bd_git_files *files, const char *directory);

/* The nearest at or above a path that has no links, heeding GIT_DIR and its like. */
struct bd_repository bd_repository_find(struct bd_git_files *files, const char *real_path);

void bd_repository_free(struct bd_repository *repository);

#endif
