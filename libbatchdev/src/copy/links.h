/* SPDX-License-Identifier: MIT */
/* Making links and special files in a tree's copy. Whatever has the name, but for a directory, is
 * replaced. */
#ifndef BD_COPY_LINKS_H
#define BD_COPY_LINKS_H

#include "file.h"

/* Make a hard link to a regular file or, where there can be none, a copy. */
int bd_link_or_copy(struct bd_copier *copier, const struct bd_entry *entry);

int bd_copy_symlink(struct bd_copier *copier, const struct bd_entry *entry);

/* Make a FIFO, socket or device like the source, which has this status and is never opened. */
int bd_copy_special(struct bd_copier *copier, const struct bd_entry *entry,
		    const struct stat *status);

#endif
