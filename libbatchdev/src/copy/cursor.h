/* SPDX-License-Identifier: MIT */
/*
 * One thread's place in a tree's copy. It holds one descriptor whatever the depth, goes down
 * by a name that is no link, and goes up by ".." only to the directory that it came from.
 */
#ifndef BD_COPY_CURSOR_H
#define BD_COPY_CURSOR_H

#include "replace/copier.h"

struct bd_cursor {
	/* Not the cursor's to close. */
	int top_fd;
	int fd;
	struct stat status;
	/* The directories from the top down to here. With none, it is nowhere and has no fd. */
	struct bd_identity *trail;
	size_t depth, capacity;
};

/* After any failure of these three, it is nowhere. This path is from the top, and is spoilt. */
int bd_cursor_go_to(struct bd_copier *copier, struct bd_cursor *cursor, char *path);
int bd_cursor_go_down(struct bd_copier *copier, struct bd_cursor *cursor, const char *name);
int bd_cursor_go_up(struct bd_copier *copier, struct bd_cursor *cursor, size_t depth);

void bd_cursor_destroy(struct bd_cursor *cursor);

#endif
