/* SPDX-License-Identifier: MIT */
/* A directory that a traversal has yet to finish, and its entries. */
#ifndef BD_WALK_DIRECTORY_H
#define BD_WALK_DIRECTORY_H

#include <batchdev/walk.h>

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
	/* What it was when its descriptor was evicted. */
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
	bool read_to_end;
	char name[];
};

#define BD_NO_OP (-1)
#define BD_TOP_DEPTH 1

struct bd_directory *bd_directory_new(struct bd_directory *parent, const char *name);

/* Its unvisited children go too. No descriptor is closed. */
void bd_directory_free(struct bd_directory *directory);

/* Write the directory's own part of its path, in a buffer that has room for the whole. */
void bd_directory_put_name(const struct bd_directory *directory, char *path);

/* Tell a handler, if there is one, of a failure at the directory or, given a name, in it. */
int bd_directory_report(const struct bd_directory *directory, const char *name, int error,
			batchdev_failure_handler *handler, void *context);

/* Add what getdents64 gave, but for . and .. */
int bd_entries_add(struct bd_entries *entries, const char *dirents, size_t size);
void bd_entries_clear(struct bd_entries *entries);
void bd_directory_drop_entries(struct bd_directory *directory);

/* A name stays inside its dirent, where the DT_* type comes just before it. */
static inline unsigned char bd_entry_type(const char *name)
{
	return name[-1];
}

#endif
