/* SPDX-License-Identifier: MIT */
/* A directory that a traversal has yet to finish, and its entries. */
#ifndef BD_TREE_DIRECTORY_H
#define BD_TREE_DIRECTORY_H

#include <batchdev/walk.h>
#include <errno.h>
#include <string.h>

struct bd_names;
struct bd_selection;

struct bd_entries {
	size_t count;
	size_t capacity;
	const char **names;
	struct batchdev_stat *stats;
	struct bd_names *storage;
	/* False only if every entry is known to be something else. */
	bool may_hold_directories;
	bool has_unknown_types;
};

/*
 * Each points to its parent, whichever thread visits that. The visiting thread has one reference,
 * which covers the children that it keeps. A stand-in has one on its parent, and so has a child
 * that was abandoned to other threads.
 */
struct bd_directory {
	/* These do not change while it has children, so any thread may read them. */
	struct bd_directory *parent;
	/* For the job's own use. It is the parent's, until the directory is given its own. */
	void *state;
	void (*free_state)(void *state);
	/* What the filter's patterns say in it, once it has been open. A stand-in has none. */
	struct bd_selection *selection;
	/* Set if is_identified: from its identity, or by a job that has its stat. */
	dev_t device;
	ino_t inode;
	size_t path_length;
	/* The root has 0, and the top 1. */
	uint32_t depth;
	bool is_identified, ends_in_slash;
	/* It may be opened through a symbolic link. */
	bool follows;
	/* It is its parent again, for another thread: the same path and state, but its own fd. */
	bool is_stand_in;

	/* These two are atomic. The second: the filter left out something in it or below it. */
	uint32_t references;
	bool has_excluded;

	/* The rest is the visiting thread's. */
	bool was_opened : 1, read_to_end : 1, is_ancestor : 1;
	/* Calls were made on some of its entries before the rest were read. */
	bool is_in_parts : 1;
	/* It may be a link to something other than a directory. */
	bool may_be_file : 1;
	/* Negative while closed. The root's may be AT_FDCWD. */
	int fd;
	/* Negative errnos: why it could not be read, and why it could not be opened again. */
	int error, lost;
	/* Its first op in the batch. */
	int op;
	/* The next sibling; once left, the next directory retired. */
	struct bd_directory *next;
	/* Children yet to be visited. */
	struct bd_directory *first_child, *last_child;
	/* NULL before it is read, and again once its entries have been seen. */
	struct bd_entries *entries;
	/* What it was when it was opened, or when that was first needed to find it again. */
	struct stat *identity;
	char name[];
};

#define BD_NO_OP (-1)
#define BD_TOP_DEPTH 1
#define BD_EVERY_TYPE (~0U)

/* An entry that went after it was listed is no failure. /proc says ESRCH of a process's. */
static inline bool bd_means_gone(int error)
{
	return error == -ENOENT || error == -ESRCH;
}

/* Whether it has an error but has not gone. If its parent is lost, it may be there still. */
static inline bool bd_directory_has_failed(const struct bd_directory *directory)
{
	return directory->error &&
	       (!bd_means_gone(directory->error) || directory->depth == BD_TOP_DEPTH ||
		(!directory->was_opened && directory->parent->lost));
}

/* These three return NULL if memory is short, and take no reference on the parent. */
struct bd_directory *bd_directory_new(struct bd_directory *parent, const char *name);
struct bd_directory *bd_directory_add_child(struct bd_directory *parent, const char *name);
struct bd_directory *bd_directory_stand_in(struct bd_directory *parent);

/* Its unvisited children go too. No descriptor is closed. */
void bd_directory_free(struct bd_directory *directory);
void bd_directory_drop_children(struct bd_directory *directory);

static inline struct bd_directory *bd_directory_ref(struct bd_directory *directory)
{
	__atomic_add_fetch(&directory->references, 1, __ATOMIC_RELAXED);
	return directory;
}

/* Returns whether that was the last reference. */
static inline bool bd_directory_unref(struct bd_directory *directory)
{
	return !__atomic_sub_fetch(&directory->references, 1, __ATOMIC_ACQ_REL);
}

static inline bool bd_directory_is_shared(const struct bd_directory *directory)
{
	return __atomic_load_n(&directory->references, __ATOMIC_ACQUIRE) > 1;
}

/* Drop a reference. If it was the last, free the directory and drop one on its parent. */
void bd_directory_drop(struct bd_directory *directory);

/* Before it has children, which inherit it. free_state is called when all of them are gone. */
void bd_directory_set_state(struct bd_directory *directory, void *state,
			    void (*free_state)(void *state));

/* The same with a copy of plain data. -ENOMEM if that fails, or if the directory is NULL. */
int bd_directory_copy_state(struct bd_directory *directory, const void *state, size_t size);

/* In an enter hook: it is visited with this error, and no entries. */
void bd_directory_refuse(struct bd_directory *directory, int error);

/* Write the directory's own part of its path, or all of it, in a buffer that has room for all. */
void bd_directory_put_name(const struct bd_directory *directory, char *path);
void bd_directory_put_path(const struct bd_directory *directory, char *path);

/* The path of the directory or, given a name, of that in it. To be freed, or NULL. */
char *bd_directory_path(const struct bd_directory *directory, const char *name);

/* The path to name in reporting its error: that of git's file, if reading one failed. Likewise. */
char *bd_directory_failed_path(const struct bd_directory *directory);

/* Add what getdents64 gave, but for . and .. */
int bd_entries_add(struct bd_entries *entries, const char *dirents, size_t size);
void bd_entries_clear(struct bd_entries *entries);
void bd_entries_destroy(struct bd_entries *entries);
void bd_entries_free(struct bd_entries *entries);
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

static inline const struct bd_dirent *bd_entry_dirent(const char *name)
{
	return (const struct bd_dirent *)(name - offsetof(struct bd_dirent, name));
}

#endif
