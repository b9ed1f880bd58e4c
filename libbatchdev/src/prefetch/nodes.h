/* SPDX-License-Identifier: MIT */
/* The part of the file system that the prefetcher knows of: one node for each path. */
#ifndef BD_PREFETCH_NODES_H
#define BD_PREFETCH_NODES_H

#include "ring.h"
#include "tree/directory.h"

/* Past this, all that is not near the command is forgotten. */
#define BD_NODE_BYTES ((size_t)24 << 20)

/* The orders in which programs go through a directory. */
enum bd_order {
	BD_AS_LISTED,
	BD_BY_NAME,
	BD_BY_INODE,
	BD_ORDERS
};

/* Those entries of a directory that one kind of use applies to. */
struct bd_run {
	struct bd_node **nodes;
	/* The last that the command used. */
	const struct bd_node *last;
	uint32_t count;
	enum bd_order order;
};

struct bd_listing {
	struct bd_run runs[BD_USES];
	/* The subdirectory below which the command last made each use. */
	const struct bd_node *last_entered[BD_USES];
	/* For --path: how many of each run have been dealt with. */
	uint32_t files_done, directories_done;
	size_t size;
	struct bd_node *storage[];
};

struct bd_node {
	struct bd_node *parent, *next_in_bucket;
	/* NULL until the prefetcher has listed it. */
	struct bd_listing *listing;
	uint64_t inode;
	/* Where its parent's listing has it, from 1. 0 if it does not. */
	uint32_t place;
	uint16_t depth, path_length;
	/* One of DT_*, and for a directory its BD_MOUNT_* bits. */
	uint8_t type, mount;
	/* How many of its files are being fetched. */
	uint8_t busy;
	/* As 1 << use. A directory is entered by any use below it. */
	uint8_t used, counted, entered, fetched, finished;
	/* What each fetch cost, until the command uses it. */
	uint8_t charged[BD_USES];
	/* Its listing was refused or cut short, as the command had not yet listed it. */
	bool is_partial : 1;
	bool is_kept : 1, is_done : 1;
	char name[];
};

struct bd_nodes {
	struct bd_node *root, **buckets;
	size_t bytes;
};

int bd_nodes_init(struct bd_nodes *nodes);
void bd_nodes_destroy(struct bd_nodes *nodes);

/* Find or add the node of an absolute path. NULL if the path is too long, or memory short. */
struct bd_node *bd_nodes_get(struct bd_nodes *nodes, const char *path);

/* Give a directory its entries, as many as there is memory for. */
void bd_nodes_list(struct bd_nodes *nodes, struct bd_node *directory,
		   const struct bd_entries *entries);

/* Keep only these nodes, their ancestors, and the entries of both. Some may be NULL. */
void bd_nodes_forget(struct bd_nodes *nodes, struct bd_node *const *kept, size_t count);

void bd_node_path(const struct bd_node *node, char path[BD_HINT_PATH]);

int bd_node_compare(const struct bd_node *a, const struct bd_node *b, enum bd_order order);

/* Put the run in this order, and return the index of the first node after this one, or 0. */
uint32_t bd_run_seek(struct bd_run *run, enum bd_order order, const struct bd_node *after);

#endif
