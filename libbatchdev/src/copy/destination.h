/* SPDX-License-Identifier: MIT */
/* Finding out what a copy would overwrite, and whether a rename can stand for that. */
#ifndef BD_COPY_DESTINATION_H
#define BD_COPY_DESTINATION_H

#include "replace/copier.h"

struct bd_destination {
	struct bd_file file;
	/* It is the target of a link that led nowhere, and has just been made, empty. */
	bool is_new;
	/* Only the link leads to it, as one in /proc/self/fd may. The place is the link's. */
	bool is_behind_link;
	char path[PATH_MAX];
};

/* Its file is a symbolic link. Make that the file that the link leads to. */
int bd_destination_follow(struct bd_copier *copier, struct bd_destination *destination);

/* -EACCES if the caller may not write to it. */
int bd_destination_check_access(struct bd_copier *copier, struct bd_place place);

bool bd_destination_is_mounted(struct bd_copier *copier, struct bd_place place);

#endif
