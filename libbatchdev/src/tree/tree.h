/* SPDX-License-Identifier: MIT */
/*
 * The traversal under walk, rmtree and du. The job calls bd_tree_next(), looks at
 * the current directory's entries, and names those to visit with bd_tree_enter().
 *
 * Small directories would make batches too small to gain, so siblings are read as a
 * group: one batch opens and lists them, and a second stats or unlinks their entries.
 * Ops that nothing waits for, such as a close, stay queued for the next batch.
 */
#ifndef BD_WALK_TREE_H
#define BD_WALK_TREE_H

#include <batchdev/walk.h>
#include <fcntl.h>

#include "batch/batch.h"
#include "directory.h"

#define BD_TREE_GROUP 8
/* Two are left over: rmtree's base, and one in passing. */
#define BD_TREE_HELD (BATCHDEV_WALK_MAX_FDS - 2)
#define BD_TREE_OPEN_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct bd_tree;

struct bd_tree_job {
	/* Unlink the entries rather than stat them. A directory gets -EISDIR. */
	bool unlinks;
	bool follows_top;
	/* Optional: the visit of a directory and all below it is over. It may queue one op. */
	int (*leave)(struct bd_tree *tree, struct bd_directory *directory);
	/* Given the result of that op. */
	int (*settle)(struct bd_tree *tree, struct bd_directory *directory, int result);
};

struct bd_tree {
	const struct bd_tree_job *job;
	const struct batchdev_options *options;
	struct batchdev_batch *batch;
	/* Stands for dir_fd, which is not the tree's to close. Its one child is the top. */
	struct bd_directory *base;
	struct bd_directory *current;
	/* Directories that were left, in order, which queued ops may still name. */
	struct bd_directory *retired, **retired_end;
	struct bd_directory *held[BD_TREE_HELD + 1];
	unsigned int held_count;
	/* How many may be held: less once the process has run out of descriptors. */
	unsigned int budget;
	unsigned int ops_since_check;
	char *dirents;
};

/* tree.c. Paths begin with prefix. After any error, even from here, only destroy the tree. */
int bd_tree_init(struct bd_tree *tree, const struct bd_tree_job *job, int dir_fd,
		 const char *prefix, const struct batchdev_options *options);
void bd_tree_destroy(struct bd_tree *tree);

/* Visit this child of the current directory later. NULL if memory is short. */
struct bd_directory *bd_tree_enter(struct bd_tree *tree, const char *name);

/* Make the next directory current and return 1, or 0 at the end. It may be read only in part. */
int bd_tree_next(struct bd_tree *tree);

/* The same, but 0 also if that would take a system call. */
int bd_tree_next_if_ready(struct bd_tree *tree);

/* Give each part of each directory to visit(), so that size costs no memory. */
int bd_tree_visit_all(struct bd_tree *tree, int (*visit)(struct bd_tree *tree));

/* Run the queued ops. Their results are good until another is queued. */
int bd_tree_run(struct bd_tree *tree);

static inline int bd_tree_result(const struct bd_tree *tree, int op)
{
	return (int)tree->batch->results[op].value;
}

/* read.c. Read the first part of the current directory's next children. */
int bd_tree_read_group(struct bd_tree *tree);

/* Add another part of the current directory to its entries. */
int bd_tree_read_more(struct bd_tree *tree);

/* descriptors.c */
void bd_tree_hold(struct bd_tree *tree, struct bd_directory *directory, int fd);
void bd_tree_release(struct bd_tree *tree, struct bd_directory *directory);

/* Release the descriptor that will be needed last. False if none can be spared. */
bool bd_tree_evict(struct bd_tree *tree);

/* Open the current directory, or its parent, again. If it can't be found, it is marked lost. */
int bd_tree_regain(struct bd_tree *tree, struct bd_directory *directory);

#endif
