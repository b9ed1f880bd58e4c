/* SPDX-License-Identifier: MIT */
/*
 * Copying an entry of a tree that is no directory. A file that is there already is replaced
 * by a rename, and never written through: it may be a link into a cache or an older backup.
 */
#ifndef BD_COPY_ENTRY_H
#define BD_COPY_ENTRY_H

#include "copier.h"

struct bd_entry {
	/* One name, in two directories. */
	struct bd_place from, to;
	/* from is a symbolic link, and stands for what that leads to. */
	bool follows;
};

int bd_entry_copy(struct bd_copier *copier, const struct bd_entry *entry);

/* Make a hard link or, where there can be none, a copy. */
int bd_entry_link(struct bd_copier *copier, const struct bd_entry *entry);

int bd_entry_copy_symlink(struct bd_copier *copier, const struct bd_entry *entry);

#endif
