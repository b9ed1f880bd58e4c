/* SPDX-License-Identifier: MIT */
/*
 * One thread's traversal, under walk, scan, rmtree and du. A job is shown each
 * directory's entries, and names those to visit with bd_tree_enter().
 *
 * Small directories would make chunks too small to gain, so siblings are read as a
 * group: one chunk opens and lists them, and a second stats or unlinks their entries.
 * Ops that nothing waits for, such as a close, stay queued for the next chunk.
 */
#ifndef BD_TREE_H
#define BD_TREE_H

#include <fcntl.h>

#include "directory.h"
#include "engine/shortage.h"
#include "inode_set.h"
#include "origin.h"

#define BD_TREE_GROUP 8
/* Only a read of nothing ends a directory, so each part is two reads. */
#define BD_READS_PER_PART 2
#define BD_READ_SIZE 16384
/* Two are left over: the base, and one in passing. */
#define BD_TREE_HELD (BATCHDEV_WALK_MAX_FDS - 2)
#define BD_EVERY_TYPE (~0U)

struct bd_tree;

struct bd_tree_job {
	/* Optional, before any call on an entry: 1 to keep it, 0 to leave it out, or an error. */
	int (*sift)(struct bd_tree *tree, struct bd_directory *directory, const char *name);
	/* Given each part of the current directory, so that its size costs no memory. */
	int (*visit)(struct bd_tree *tree);
	/* Optional: the visit of a directory and all below it is over. It may queue one op. */
	int (*leave)(struct bd_tree *tree, struct bd_directory *directory);
	/* Given the result of that op. */
	int (*settle)(struct bd_tree *tree, struct bd_directory *directory, int result);
	/* Given tree->state, if the job has set that, when the tree is destroyed. */
	void (*free_state)(void *state);

	/* The entries that get a call, as 1 << DT_*. It is a stat, unless this unlinks. */
	unsigned int called_types;
	bool unlinks;
	/* No directory is read before its turn, as the program may change it until then. */
	bool reads_in_turn;
	/* Any entry may lead to a directory. */
	bool follows_links;
	/* The visit uses the directory's descriptor. */
	bool opens_entries;
	/* Learn the identity of each directory as it is opened. */
	bool identifies;
	/* Learn the top's device. A directory that is identified as on another fails with EXDEV. */
	bool is_confined;
	void *context;
};

struct bd_tree {
	const struct bd_tree_job *job;
	struct bd_lane *lane;
	/* Where the traversal starts, whose descriptor is not the tree's to close. */
	struct bd_directory *base;
	struct bd_directory *current;
	/* Directories that were left, in order, which queued ops may still name. */
	struct bd_directory *retired, **retired_end;
	struct bd_directory *held[BD_TREE_HELD + 1];
	unsigned int held_count;
	/* How many may be held: fewer once descriptors have run short. */
	unsigned int budget;
	/* The highest descriptor that may be held, and the lowest that is not spare. */
	int highest_fd, ceiling;
	struct bd_holder holder;
	/* Whether others may wait for its descriptors, and whether it is first among those that
	 * wait. */
	bool is_active, has_turn;
	/* Optional. */
	const struct bd_origin *origin;
	dev_t device;
	/* The directories being visited that a job has marked, to know a cycle by. */
	struct bd_inode_set ancestors;
	/* How many threads may share the stats of a large directory, as in the options. */
	uint64_t threads;
	char *dirents;
	/* For the job's own use. */
	void *state;
};

/* It opens and closes the lane. After any error, even from here, only destroy the tree. */
int bd_tree_init(struct bd_tree *tree, const struct bd_tree_job *job, struct bd_lane *lane);
void bd_tree_destroy(struct bd_tree *tree);

/* Start at dir_fd, with paths that begin with prefix. The top is the first to be entered. */
int bd_tree_start(struct bd_tree *tree, int dir_fd, const char *prefix);

/* Visit this child of the current directory later. NULL if memory is short. */
struct bd_directory *bd_tree_enter(struct bd_tree *tree, const char *name);

/* Put the current directory's device and inode in ancestors. Returns as bd_inode_set_add(). */
int bd_tree_mark_ancestor(struct bd_tree *tree);

/* While it is active, a thread that is short of descriptors waits for this one's. */
void bd_tree_set_active(struct bd_tree *tree, bool is_active);

/* The thread whose tree this is. */
static inline struct bd_member *bd_tree_member(const struct bd_tree *tree)
{
	return (struct bd_member *)tree->lane;
}

/* Run the queued ops. Their results are good until another is queued. */
int bd_tree_run(struct bd_tree *tree);

static inline int bd_tree_result(const struct bd_tree *tree, int op)
{
	return (int)tree->lane->batch->results[op].value;
}

/* If not, the entry has no stat. */
static inline bool bd_tree_calls_on(const struct bd_tree *tree, const char *name)
{
	return tree->job->called_types >> bd_entry_type(name) & 1;
}

/* The name by which the directory is opened from its parent's descriptor. */
static inline const char *bd_tree_open_name(const struct bd_tree *tree,
					    const struct bd_directory *directory)
{
	return directory->depth == BD_TOP_DEPTH ? bd_origin_path(tree->origin, directory->name)
						: directory->name;
}

static inline int bd_tree_open_flags(const struct bd_directory *directory)
{
	return O_RDONLY | O_DIRECTORY | O_CLOEXEC | (directory->follows ? 0 : O_NOFOLLOW);
}

#endif
