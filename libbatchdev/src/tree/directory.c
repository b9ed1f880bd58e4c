// SPDX-License-Identifier: MIT
/* The memory of a directory: its place in the tree, its path and its entries. */

#include "directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pattern/selection.h"

struct bd_names {
	struct bd_names *next;
	char dirents[];
};

/* Joined as by os.path.join(). */
static bool needs_slash(const struct bd_directory *parent)
{
	return parent && parent->path_length && !parent->ends_in_slash;
}

struct bd_directory *bd_directory_new(struct bd_directory *parent, const char *name)
{
	const size_t length = strlen(name);
	struct bd_directory *directory = malloc(sizeof(*directory) + length + 1);

	if (!directory)
		return NULL;
	*directory = (struct bd_directory){
		.parent = parent,
		.state = parent ? parent->state : NULL,
		.references = 1,
		.path_length = (parent ? parent->path_length : 0) + needs_slash(parent) + length,
		.depth = parent ? parent->depth + 1 : 0,
		.fd = -1,
		.op = BD_NO_OP,
		.ends_in_slash = length && name[length - 1] == '/',
	};
	memcpy(directory->name, name, length + 1);
	return directory;
}

struct bd_directory *bd_directory_add_child(struct bd_directory *parent, const char *name)
{
	struct bd_directory *child = bd_directory_new(parent, name);

	if (!child)
		return NULL;
	if (parent->first_child)
		parent->last_child->next = child;
	else
		parent->first_child = child;
	parent->last_child = child;
	return child;
}

struct bd_directory *bd_directory_stand_in(struct bd_directory *parent)
{
	struct bd_directory *made = bd_directory_new(parent, "");

	if (made) {
		made->path_length = parent->path_length;
		made->depth = parent->depth;
		made->ends_in_slash = parent->ends_in_slash;
		made->is_stand_in = made->read_to_end = true;
	}
	return made;
}

void bd_directory_set_state(struct bd_directory *directory, void *state,
			    void (*free_state)(void *state))
{
	if (directory->free_state)
		directory->free_state(directory->state);
	directory->state = state;
	directory->free_state = free_state;
}

int bd_directory_copy_state(struct bd_directory *directory, const void *state, size_t size)
{
	void *copy = directory ? malloc(size) : NULL;

	if (!copy)
		return -ENOMEM;
	bd_directory_set_state(directory, memcpy(copy, state, size), free);
	return 0;
}

void bd_directory_refuse(struct bd_directory *directory, int error)
{
	bd_entries_clear(directory->entries);
	directory->error = error;
	directory->read_to_end = true;
}

static void free_one(struct bd_directory *directory)
{
	bd_directory_set_state(directory, NULL, NULL);
	bd_directory_drop_entries(directory);
	bd_selection_free(directory->selection);
	free(directory->identity);
	free(directory);
}

void bd_directory_drop_children(struct bd_directory *directory)
{
	while (directory->first_child) {
		struct bd_directory *child = directory->first_child;

		directory->first_child = child->next;
		free_one(child);
	}
}

void bd_directory_free(struct bd_directory *directory)
{
	bd_directory_drop_children(directory);
	free_one(directory);
}

void bd_directory_drop(struct bd_directory *directory)
{
	while (directory && bd_directory_unref(directory)) {
		struct bd_directory *parent = directory->parent;

		bd_directory_free(directory);
		directory = parent;
	}
}

void bd_directory_put_name(const struct bd_directory *directory, char *path)
{
	size_t start = directory->parent ? directory->parent->path_length : 0;

	if (needs_slash(directory->parent))
		path[start++] = '/';
	memcpy(path + start, directory->name, directory->path_length - start);
}

void bd_directory_put_path(const struct bd_directory *directory, char *path)
{
	path[directory->path_length] = '\0';
	for (; directory; directory = directory->parent) {
		if (!directory->is_stand_in)
			bd_directory_put_name(directory, path);
	}
}

char *bd_directory_path(const struct bd_directory *directory, const char *name)
{
	size_t length = directory->path_length;
	const size_t name_size = name ? strlen(name) + 1 : 0;
	char *path = malloc(length + 1 + name_size);

	if (!path)
		return NULL;
	bd_directory_put_path(directory, path);
	if (name) {
		if (needs_slash(directory))
			path[length++] = '/';
		memcpy(path + length, name, name_size);
	}
	return path;
}

char *bd_directory_failed_path(const struct bd_directory *directory)
{
	const char *file = directory->selection ? directory->selection->failed_path : NULL;

	return file && *file == '/' ? strdup(file) : bd_directory_path(directory, file);
}

static int reserve(struct bd_entries *entries, size_t extra)
{
	if (extra <= entries->capacity - entries->count)
		return 0;

	const size_t capacity = entries->count + entries->count / 2 + extra;
	const char **names = reallocarray(entries->names, capacity, sizeof(*names));

	if (!names)
		return -ENOMEM;
	entries->names = names;

	struct batchdev_stat *stats = reallocarray(entries->stats, capacity, sizeof(*stats));

	if (!stats)
		return -ENOMEM;
	entries->stats = stats;
	entries->capacity = capacity;
	return 0;
}

static bool is_dot_or_dot_dot(const char *name)
{
	return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

int bd_entries_add(struct bd_entries *entries, const char *dirents, size_t size)
{
	/* No dirent is shorter than the struct, with its padding. */
	if (reserve(entries, size / sizeof(struct bd_dirent)))
		return -ENOMEM;

	struct bd_names *storage = malloc(sizeof(*storage) + size);

	if (!storage)
		return -ENOMEM;
	storage->next = entries->storage;
	entries->storage = storage;
	memcpy(storage->dirents, dirents, size);

	for (size_t at = 0; at < size;) {
		const struct bd_dirent *dirent = (const void *)(storage->dirents + at);

		at += dirent->size;
		if (is_dot_or_dot_dot(dirent->name))
			continue;
		entries->names[entries->count++] = dirent->name;
		if (dirent->type == DT_DIR || dirent->type == DT_UNKNOWN) {
			entries->may_hold_directories = true;
			entries->has_unknown_types |= dirent->type == DT_UNKNOWN;
		}
	}
	return 0;
}

void bd_entries_clear(struct bd_entries *entries)
{
	while (entries->storage) {
		struct bd_names *storage = entries->storage;

		entries->storage = storage->next;
		free(storage);
	}
	entries->count = 0;
}

void bd_entries_destroy(struct bd_entries *entries)
{
	bd_entries_clear(entries);
	free(entries->names);
	free(entries->stats);
}

void bd_entries_free(struct bd_entries *entries)
{
	bd_entries_destroy(entries);
	free(entries);
}

void bd_directory_drop_entries(struct bd_directory *directory)
{
	if (directory->entries)
		bd_entries_free(directory->entries);
	directory->entries = NULL;
}
