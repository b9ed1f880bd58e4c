/* SPDX-License-Identifier: MIT */
/* The settings that bear on what git ignores, from its configuration files. */
#ifndef BD_PATTERN_GIT_CONFIG_H
#define BD_PATTERN_GIT_CONFIG_H

#include "git_files.h"

struct bd_git_config {
	/* core.excludesFile or its default, to be freed. A relative one is from the work tree. */
	char *excludes_file;
	bool ignores_case;
};

/* The two directories differ for a linked worktree. A malformed file fails with -EINVAL. */
struct bd_git_config bd_git_config_read(struct bd_git_files *files, const char *git_directory,
					const char *common_directory);

/* As strcasecmp() with a word in lower case, but in any locale. */
bool bd_git_is_word(const char *text, const char *lower);

/* As git reads a boolean. A setting with no value, which is NULL, is true. */
bool bd_git_is_true(const char *value);

#endif
