/* SPDX-License-Identifier: MIT */
/* What git ignores in one directory of a traversal. */
#ifndef BD_PATTERN_GITIGNORE_H
#define BD_PATTERN_GITIGNORE_H

#include "git_files.h"
#include "scope.h"

struct bd_gitignore {
	struct bd_scope *scope;
	bool ignores_case;
	/* The top is itself ignored, or is in a directory that is. */
	bool ignores_all;
};

/* What a directory may hold, so that a file which its listing lacks is not looked for. */
#define BD_HAS_DOT_GIT 1U
#define BD_HAS_GITIGNORE 2U

/* Fill in a zeroed one for the top, which is files->dir_fd. path may lead there. */
void bd_gitignore_start(struct bd_gitignore *ignore, struct bd_git_files *files, const char *path);

/* Add the files of files->dir_fd, once the scope has descended to that. */
void bd_gitignore_read(struct bd_gitignore *ignore, struct bd_git_files *files, unsigned int has);

bool bd_gitignore_matches(const struct bd_gitignore *ignore, const char *name, bool is_directory);

#endif
