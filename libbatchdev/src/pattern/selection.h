/* SPDX-License-Identifier: MIT */
/* All that include, exclude and git's rules say in one directory. NULL is a selection of all. */
#ifndef BD_PATTERN_SELECTION_H
#define BD_PATTERN_SELECTION_H

#include "gitignore.h"

struct bd_selection {
	struct bd_scope *include, *exclude;
	bool has_gitignore;
	struct bd_gitignore gitignore;
	/* The file that made bd_selection_read() fail: absolute, or from the directory. */
	char *failed_path;
};

/* The entry is selected. */
#define BD_GIVES 1U
/* It is a directory below which something may be. */
#define BD_ENTERS 2U

/* For a top, before any of git's files is read. -EINVAL if a pattern is malformed. */
int bd_selection_new(struct bd_selection **made, const char *const *include,
		     const char *const *exclude, bool has_gitignore);

/* For a subdirectory, or with no name a copy. It reads no file, and may outlive the parent. */
int bd_selection_below(struct bd_selection **made, const struct bd_selection *parent,
		       const char *name);

/* Add the rules that git finds in the directory. top is its path if it is the top, or NULL. */
int bd_selection_read(struct bd_selection *selection, int dir_fd, const char *top, unsigned int has,
		      char *const *environment);

void bd_selection_free(struct bd_selection *selection);

/* Returns BD_GIVES and BD_ENTERS, or 0 for an entry that is left out. */
unsigned int bd_selection_match(const struct bd_selection *selection, const char *name,
				bool is_directory);

#endif
