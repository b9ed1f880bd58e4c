// SPDX-License-Identifier: MIT

#include "cursor.h"

#include "base/array.h"

static int go_nowhere(struct bd_cursor *cursor, int error)
{
	if (cursor->depth)
		bd_close(cursor->fd);
	cursor->depth = 0;
	return error;
}

static int move(struct bd_copier *copier, struct bd_cursor *cursor, const char *name, size_t depth)
{
	const struct bd_place place = { cursor->depth ? cursor->fd : cursor->top_fd, name };
	const int fd = bd_copier_open(copier, place, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);

	go_nowhere(cursor, 0);
	if (fd < 0)
		return fd;
	cursor->fd = fd;
	cursor->depth = depth;

	const int error = bd_copier_fstat(copier, fd, &cursor->status);

	return error ? go_nowhere(cursor, error) : 0;
}

static int go_down(struct bd_copier *copier, struct bd_cursor *cursor, const char *name)
{
	if (!BD_ARRAY_FIT(cursor->trail, cursor->depth, cursor->capacity))
		return go_nowhere(cursor, -ENOMEM);

	const int error = move(copier, cursor, name, cursor->depth + 1);

	if (!error)
		cursor->trail[cursor->depth - 1] = bd_identity_of(&cursor->status);
	return error;
}

static int go_up(struct bd_copier *copier, struct bd_cursor *cursor, size_t depth)
{
	while (cursor->depth > depth) {
		const int error = move(copier, cursor, "..", cursor->depth - 1);

		if (error)
			return error;
		if (!bd_is_same(cursor->trail[cursor->depth - 1], &cursor->status))
			return go_nowhere(cursor, -ENOENT);
	}
	return cursor->depth == depth ? 0 : go_nowhere(cursor, -ENOENT);
}

int bd_cursor_go_to(struct bd_copier *copier, struct bd_cursor *cursor, char *path)
{
	char *rest = NULL;

	go_nowhere(cursor, 0);

	int error = go_down(copier, cursor, ".");

	for (const char *name = strtok_r(path, "/", &rest); name && !error;
	     name = strtok_r(NULL, "/", &rest))
		error = go_down(copier, cursor, name);
	return error;
}

static int go_from_top(struct bd_copier *copier, struct bd_cursor *cursor,
		       const struct bd_directory *directory)
{
	const struct bd_directory *top = directory;
	char *path = bd_directory_path(directory, NULL);

	while (top->parent->parent)
		top = top->parent;

	const int error = path ? bd_cursor_go_to(copier, cursor, path + top->path_length)
			       : go_nowhere(cursor, -ENOMEM);

	free(path);
	return error;
}

/*
 * The order is depth first, so but at the start of a task the parent is on the trail, and one that
 * is being left is on it itself. That one has no entries any more.
 */
int bd_cursor_move(struct bd_copier *copier, struct bd_cursor *cursor,
		   const struct bd_directory *directory)
{
	if (!directory->entries && !go_up(copier, cursor, directory->depth))
		return 0;
	if (directory->entries && directory->depth != BD_TOP_DEPTH &&
	    !directory->parent->is_stand_in && !go_up(copier, cursor, directory->depth - 1))
		return go_down(copier, cursor, directory->name);
	return go_from_top(copier, cursor, directory);
}

void bd_cursor_destroy(struct bd_cursor *cursor)
{
	go_nowhere(cursor, 0);
	free(cursor->trail);
}
