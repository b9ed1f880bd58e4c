/* SPDX-License-Identifier: MIT */
/*
 * One thread's place in a tree's copy. It holds one descriptor whatever the depth, goes down
 * by a name that is no link, and goes up by ".." only to the directory that it came from.
 */
#ifndef BD_COPY_CURSOR_H
#define BD_COPY_CURSOR_H

#include "replace/copier.h"
#include "tree/directory.h"

/* What a cursor needs of a directory to pass through it. */
#define BD_PASSABLE (S_IRUSR | S_IXUSR)

struct bd_cursor {
	/* Not the cursor's to close. */
	int top_fd;
	int fd;
	struct stat status;
	/* The directories from the top down to here. With none, it is nowhere and has no fd. */
	struct bd_identity *trail;
	size_t depth, capacity;
};

/*
 * Go to the copy of this directory of the source: on its visit, or as it is left. The cursor must
 * have been moved for each of the thread's visits. After a failure, it is nowhere.
 */
int bd_cursor_move(struct bd_copier *copier, struct bd_cursor *cursor,
		   const struct bd_directory *directory);

/* The same by a path from the top, which is spoilt. */
int bd_cursor_go_to(struct bd_copier *copier, struct bd_cursor *cursor, char *path);

void bd_cursor_destroy(struct bd_cursor *cursor);

#endif
