/* SPDX-License-Identifier: MIT */
/*
 * The engine under every job on a tree. A job is a few hooks, which bd_traverse() runs.
 *
 *   traversal.c    one job from start to end, on the caller's thread and any workers
 *   task.c         donating subtrees to idle workers
 *   order.c        one thread's way through its subtree, depth first
 *   read.c         opening and listing directories; calls.c filters their entries and stats them
 *   descriptors.c  holding few descriptors at any depth
 *   report.c       failures, and anything else that only the caller's thread may do
 *
 * Small directories would make batches too small to gain, so siblings are read as a group: one
 * batch opens and lists them, and a second stats or unlinks their entries. Ops that nothing waits
 * for, such as a close, stay queued for the next batch.
 */
#ifndef BD_TREE_H
#define BD_TREE_H

#include <fcntl.h>

#include "base/inode_set.h"
#include "directory.h"
#include "engine/progress.h"
#include "engine/queue.h"
#include "engine/shortage.h"
#include "filter.h"
#include "origin.h"

#define BD_TREE_GROUP 8
/* Only a read of nothing ends a directory, so each part is two reads. */
#define BD_READS_PER_PART 2
#define BD_READ_SIZE 16384
/* Two are left over: the origin, and one in passing. */
#define BD_TREE_HELD (BATCHDEV_WALK_MAX_FDS - 2)

struct bd_tree;

/* The hooks come in this order, on any thread, and may be NULL. A negative errno ends the job. */
struct bd_tree_job {
	/* On the caller's thread, with the root current. It enters the top, or else nothing is. */
	int (*start)(struct bd_tree *tree);
	/*
	 * The directory is open, and its first part is listed but not yet filtered. This may give
	 * it a state, or refuse it. It comes again if a directory that was read ahead is read
	 * again.
	 */
	int (*enter)(struct bd_tree *tree, struct bd_directory *directory);
	/* For each name that the filter kept, before any call on it: 1 to keep it, or 0. */
	int (*select)(struct bd_tree *tree, struct bd_directory *directory, const char *name);
	/*
	 * For each part of tree->current, and once for a directory that has an error. It names the
	 * children to visit with bd_tree_enter().
	 */
	int (*visit)(struct bd_tree *tree);
	/*
	 * After the last child has been left, on whichever thread that was. The directory is
	 * closed, and its parent is open or lost. This may queue one op, and set directory->op.
	 */
	int (*leave)(struct bd_tree *tree, struct bd_directory *directory);
	/* Given the result of that op. */
	int (*complete)(struct bd_tree *tree, struct bd_directory *directory, int result);
	/* Given tree->state, if the job has set that, when its thread is done. */
	void (*free_state)(void *state);
	void *context;

	/* The entries that get a call, as 1 << DT_*. It is a stat, unless this unlinks. */
	unsigned int called_types;
	bool unlinks;
	/* The job needs a directory's descriptor even if it seems to have no subdirectory. */
	bool keeps_open;
	/* Learn the identity of each directory as it is opened. */
	bool identifies;
	/* Visit a directory once, with all of its entries. Otherwise its size costs no memory. */
	bool reads_whole;
	/* Read none ahead: a visit takes long, and one that has been read can't be donated. */
	bool reads_singly;
	/* The caller's thread visits every directory, and workers share only large ones' stats. */
	bool is_ordered;
	/*
	 * The program takes the results as it likes, and may change its directory meanwhile. If the
	 * job is ordered too, no directory is read before its turn, as the program may change that.
	 */
	bool is_pulled;
	/* The filter may have more than exclude and BATCHDEV_WALK_ONE_FILE_SYSTEM. */
	bool is_search;
};

/* What the program asks of any job. All but the top may be zero. */
struct bd_tree_options {
	int dir_fd;
	const char *top;
	const struct batchdev_filter *filter;
	batchdev_failure_handler *on_failure;
	void *context;
	/* Before each call of the handler, this gets what the job said of the failure. */
	int *detail;
	const struct batchdev_options *run;
	/* A failure goes only to the handler, and is not the job's result. */
	bool only_tells;
};

/* One thread's part in a job. */
struct bd_tree {
	struct bd_traversal *traversal;
	const struct bd_tree_job *job;
	struct bd_worker *worker;
	struct bd_executor *executor;
	/* The directory whose children are its task, or NULL while it has none. */
	struct bd_directory *base;
	struct bd_directory *current;
	/* The one that the enter hook has now. */
	struct bd_directory *entering;
	/* Directories that were left, in order, which queued ops may still name. */
	struct bd_directory *retired, **retired_end;
	struct bd_directory *held[BD_TREE_HELD + 1];
	unsigned int held_count;
	/* How many may be held: fewer once descriptors have run short. */
	unsigned int budget;
	/* The lowest descriptor that is not spare. */
	int ceiling;
	struct bd_holder holder;
	/* It is first among the threads that wait for a descriptor. */
	bool has_turn;
	/* The current directory and those above it, if identified, to know a cycle by. */
	struct bd_inode_set ancestors;
	/* How many threads may share the stats of a large directory, as in the options. */
	uint64_t threads;
	char *dirents;
	/* For the job's own use. */
	void *state;
};

/* What the threads of a job share. */
struct bd_traversal {
	struct bd_tree_job job;
	struct bd_tree_options options;
	struct bd_filter filter;
	struct bd_origin origin;
	/* The top's parent. It has no name, and its descriptor is the origin's. */
	struct bd_directory *root;
	/* The top's, once that is open, if the filter keeps to one file system. */
	dev_t device;
	int first_failure, handler_result;
	/* Set by its end. */
	bool is_over;
	int result;
	struct bd_thread_group group;
	struct bd_queue queue;
	/* The caller's. */
	struct bd_tree tree;
	/* The rest is under the thread group's lock. */
	struct bd_directory *tasks;
	unsigned int task_count, busy, idle;
	bool is_over_budget;
};

/*
 * It opens and closes the worker's executor. After any error, even from here, only destroy the
 * tree.
 */
int bd_tree_init(struct bd_tree *tree, struct bd_traversal *traversal, struct bd_worker *worker);
void bd_tree_destroy(struct bd_tree *tree);

/* While it is active, a thread that is short of descriptors waits for this one's. */
void bd_tree_set_active(struct bd_tree *tree, bool is_active);

/* Visit this child of the current directory later. NULL if memory is short. */
static inline struct bd_directory *bd_tree_enter(struct bd_tree *tree, const char *name)
{
	return bd_directory_add_child(tree->current, name);
}

/* Whether the filter leaves out a file with this status, for the file system that it is on. */
static inline bool bd_tree_is_foreign(const struct bd_tree *tree, const struct stat *status)
{
	return tree->traversal->filter.one_file_system && status->st_dev != tree->traversal->device;
}

/* An enter hook for a job that follows links: one that leads back to an ancestor gets -ELOOP. */
int bd_tree_refuse_cycle(struct bd_tree *tree, struct bd_directory *directory);

/* NULL, or what the job adds its entries and bytes to. */
static inline struct batchdev_tree_progress *bd_tree_progress(const struct bd_tree *tree)
{
	return tree->traversal->group.caller.executor.options.progress;
}

/* Run the queued ops. Their results are good until another is queued. */
int bd_tree_run(struct bd_tree *tree);

static inline int bd_tree_result(const struct bd_tree *tree, int op)
{
	return (int)tree->executor->batch->results[op].value;
}

/* If not, the entry has no stat. */
static inline bool bd_tree_calls_on(const struct bd_tree *tree, const char *name)
{
	return tree->job->called_types >> bd_entry_type(name) & 1;
}

/* The name by which the directory is reached from its parent's descriptor. */
static inline const char *bd_tree_name(const struct bd_tree *tree,
				       const struct bd_directory *directory)
{
	return directory->depth == BD_TOP_DEPTH
		       ? bd_origin_path(&tree->traversal->origin, directory->name)
		       : directory->name;
}

static inline int bd_tree_open_flags(const struct bd_directory *directory)
{
	return O_RDONLY | O_DIRECTORY | O_CLOEXEC | (directory->follows ? 0 : O_NOFOLLOW);
}

#endif
