// SPDX-License-Identifier: MIT
/* The memory of a directory: its place in the tree, its path and its entries. */

#include "directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The kernel's struct linux_dirent64, which no header exports. */
struct raw_dirent {
	uint64_t inode;
	int64_t offset;
	uint16_t size;
	uint8_t type;
	char name[];
};

struct bd_names {
	struct bd_names *next;
	char dirents[];
};

/* Joined as by os.path.join(). Only the base and the top can end in a slash. */
static bool needs_slash(const struct bd_directory *parent)
{
	if (!parent || !parent->path_length)
		return false;
	return parent->depth > BD_TOP_DEPTH || parent->name[strlen(parent->name) - 1] != '/';
}

struct bd_directory *bd_directory_new(struct bd_directory *parent, const char *name)
{
	const size_t length = strlen(name);
	struct bd_directory *directory = malloc(sizeof(*directory) + length + 1);

	if (!directory)
		return NULL;
	*directory = (struct bd_directory){
		.parent = parent,
		.path_length = (parent ? parent->path_length : 0) + needs_slash(parent) + length,
		.depth = parent ? parent->depth + 1 : 0,
		.fd = -1,
		.op = BD_NO_OP,
	};
	memcpy(directory->name, name, length + 1);
	return directory;
}

static void free_one(struct bd_directory *directory)
{
	bd_directory_drop_entries(directory);
	free(directory->identity);
	free(directory);
}

void bd_directory_free(struct bd_directory *directory)
{
	for (struct bd_directory *child = directory->first_child, *next; child; child = next) {
		next = child->next;
		free_one(child);
	}
	free_one(directory);
}

void bd_directory_put_name(const struct bd_directory *directory, char *path)
{
	size_t start = directory->parent ? directory->parent->path_length : 0;

	if (needs_slash(directory->parent))
		path[start++] = '/';
	memcpy(path + start, directory->name, directory->path_length - start);
}

int bd_directory_report(const struct bd_directory *directory, const char *name, int error,
			batchdev_failure_handler *handler, void *context)
{
	if (!handler)
		return 0;

	size_t length = directory->path_length;
	const size_t name_size = name ? strlen(name) + 1 : 0;
	char *path = malloc(length + 1 + name_size);

	if (!path)
		return -ENOMEM;
	path[length] = '\0';
	if (name) {
		if (needs_slash(directory))
			path[length++] = '/';
		memcpy(path + length, name, name_size);
	}
	for (; directory; directory = directory->parent)
		bd_directory_put_name(directory, path);

	const int answer = handler(context, path, error);

	free(path);
	return answer;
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
	if (reserve(entries, size / sizeof(struct raw_dirent)))
		return -ENOMEM;

	struct bd_names *storage = malloc(sizeof(*storage) + size);

	if (!storage)
		return -ENOMEM;
	storage->next = entries->storage;
	entries->storage = storage;
	memcpy(storage->dirents, dirents, size);

	for (size_t at = 0; at < size;) {
		const struct raw_dirent *dirent = (const void *)(storage->dirents + at);

		at += dirent->size;
		if (is_dot_or_dot_dot(dirent->name))
			continue;
		entries->names[entries->count++] = dirent->name;
		if (dirent->type == DT_DIR || dirent->type == DT_UNKNOWN)
			entries->may_hold_directories = true;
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

void bd_directory_drop_entries(struct bd_directory *directory)
{
	struct bd_entries *entries = directory->entries;

	if (!entries)
		return;
	bd_entries_clear(entries);
	free(entries->names);
	free(entries->stats);
	free(entries);
	directory->entries = NULL;
}
