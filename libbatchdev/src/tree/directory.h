/* SPDX-License-Identifier: MIT */
/* A directory that a traversal has yet to finish, and its entries. */
#ifndef BD_TREE_DIRECTORY_H
#define BD_TREE_DIRECTORY_H

#include <batchdev/walk.h>
#include <errno.h>
#include <string.h>

struct bd_names;

struct bd_entries {
	size_t count;
	size_t capacity;
	const char **names;
	struct batchdev_stat *stats;
	struct bd_names *storage;
	/* False only if every entry is known to be something else. */
	bool may_hold_directories;
};

struct bd_directory {
	struct bd_directory *parent;
	/* The next sibling; once left, the next directory retired. */
	struct bd_directory *next;
	/* Children yet to be visited, and the one being visited. */
	struct bd_directory *first_child, *last_child, *active_child;
	/* NULL before it is read, and again once its entries have been seen. */
	struct bd_entries *entries;
	/* What it was when it was opened, or when its descriptor was given up. */
	struct stat *identity;
	/* For the job's own use. */
	dev_t device;
	ino_t inode;
	size_t path_length;
	/* The base has 0, and the top 1. */
	uint32_t depth;
	/* Negative while closed. The base's may be AT_FDCWD. */
	int fd;
	/* Negative errnos: why it could not be read, and why it could not be opened again. */
	int error, lost;
	/* Its first op in the batch. */
	int op;
	bool was_opened : 1, read_to_end : 1;
	/* Calls were made on some of its entries before the rest were read. */
	bool is_in_parts : 1;
	/* It may be opened through a symbolic link, and it may be a link to something else. */
	bool follows : 1, may_be_file : 1;
	bool is_ancestor : 1, is_borrowed : 1, ends_in_slash : 1;
	/* For rmtree: how often it was read, and what happened this time. */
	bool has_shrunk : 1, has_failures : 1, is_last_pass : 1;
	/* For copytree: the job made its copy. */
	bool is_new : 1;
	uint8_t passes;
	char name[];
};

#define BD_NO_OP (-1)
#define BD_TOP_DEPTH 1

/* An entry that went after it was listed is no failure. /proc says ESRCH of a process's. */
static inline bool bd_means_gone(int error)
{
	return error == -ENOENT || error == -ESRCH;
}

/* If its parent could not be found again, it may be there still. */
static inline bool bd_directory_has_gone(const struct bd_directory *directory)
{
	return bd_means_gone(directory->error) && directory->depth != BD_TOP_DEPTH &&
	       (directory->was_opened || !directory->parent->lost);
}

struct bd_directory *bd_directory_new(struct bd_directory *parent, const char *name);

/* Its unvisited children go too. No descriptor is closed. */
void bd_directory_free(struct bd_directory *directory);
void bd_directory_drop_children(struct bd_directory *directory);

/* Write the directory's own part of its path, in a buffer that has room for the whole. */
void bd_directory_put_name(const struct bd_directory *directory, char *path);

/* The path of the directory or, given a name, of that in it. To be freed; NULL if memory is short.
 */
char *bd_directory_path(const struct bd_directory *directory, const char *name);

/* Add what getdents64 gave, but for . and .. */
int bd_entries_add(struct bd_entries *entries, const char *dirents, size_t size);
void bd_entries_clear(struct bd_entries *entries);
void bd_directory_drop_entries(struct bd_directory *directory);

/* The kernel's struct linux_dirent64, which no header exports. A name stays inside its own. */
struct bd_dirent {
	uint64_t inode;
	int64_t offset;
	uint16_t size;
	uint8_t type;
	char name[];
};

/* One of DT_*. */
static inline unsigned int bd_entry_type(const char *name)
{
	return name[-1] & 15;
}

static inline uint64_t bd_entry_inode(const char *name)
{
	return ((const struct bd_dirent *)(name - offsetof(struct bd_dirent, name)))->inode;
}

#endif
