/* SPDX-License-Identifier: MIT */
/* The copy of one directory: making it, getting it ready for entries, and giving it its rights. */
#ifndef BD_COPY_DIRECTORY_H
#define BD_COPY_DIRECTORY_H

#include "replace/copier.h"
#include "tree/directory.h"

struct bd_directory_copy {
	/* Both are open, and have their status. */
	struct bd_file source, copy;
	/* The job made it. Otherwise it keeps its group. */
	bool is_new;
	/* It gets the source's owner and group, if the caller may give it those. */
	bool keeps_owner;
	/* Set by bd_begin_directory(). */
	gid_t group;
};

/* Add an open directory's names to the entries, until there are enough or no more. */
int bd_list_directory(struct bd_copier *copier, int fd, struct bd_entries *entries, size_t enough);

/* It is private, unless the file system would not let that be changed later. */
int bd_make_directory(struct bd_copier *copier, struct bd_place from, struct bd_place to);

/* Before its first entry is made. It fails if those could be reached by someone new. */
int bd_begin_directory(struct bd_copier *copier, struct bd_directory_copy *directory);

/* After its last entry is made. The copy's status then has its mode. */
int bd_end_directory(struct bd_copier *copier, struct bd_directory_copy *directory);

#endif
