/* SPDX-License-Identifier: MIT */
/*
 * Choosing what to fetch. Each kind of use has a cursor, the directory where it was last seen,
 * and the plan goes on from there depth first. Two things stop it: a window, and an allowance
 * of fetches that the command has not used, which grows with what it does use.
 *
 * Nothing here makes a system call, and the caller holds a lock.
 */
#ifndef BD_PREFETCH_PLAN_H
#define BD_PREFETCH_PLAN_H

#include "nodes.h"
#include "task.h"

#define BD_PLAN_QUEUE 48

struct bd_tally {
	uint64_t fetched, used;
};

struct bd_cursor {
	struct bd_node *directory;
	/* How well each order has lately explained the command's steps. */
	unsigned int votes[BD_ORDERS];
	/* The command's own uses, and the cost of our fetches that it has not used. */
	uint64_t uses, unused;
	uint64_t heard_at;
	struct bd_tally tally;
};

struct bd_planned {
	struct bd_node *node;
	enum bd_use use;
	/* Of a tree that the user named. */
	bool is_in_tree, is_top;
};

struct bd_plan {
	struct bd_nodes nodes;
	struct bd_cursor cursors[BD_USES];
	/* Of the directories that the command has listed. */
	unsigned int deepest;
	/* The most that has been asked of any tree. */
	enum bd_use greatest_use;
	uint64_t hints, bytes;

	/* The absolute paths of the trees yet to be fetched whole, ending in NULL. */
	char **trees;
	bool fetches_trees;
	struct bd_node *tree_directory;
	/* Trees get no contents past this many bytes. */
	uint64_t most_bytes;

	struct bd_planned queue[BD_PLAN_QUEUE];
	unsigned int first, count;
	/* Something has happened that may give more to do. */
	bool has_news;
	/* A fetch has had to wait since the last rest. */
	bool is_cold, rests;
};

/* A bd_hint_receiver. */
void bd_plan_hear(void *context, enum bd_use use, const char *path);

/* Plan nothing more until `rests` is cleared. Only listings need be heard of meanwhile. */
void bd_plan_rest(struct bd_plan *plan);

/* Whether bd_plan_take() may have a task. */
bool bd_plan_has_work(struct bd_plan *plan);
bool bd_plan_take(struct bd_plan *plan, struct bd_task *task);
void bd_plan_finish(struct bd_plan *plan, const struct bd_task *task);

#endif
