// SPDX-License-Identifier: MIT

#include "nodes.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#define BUCKETS 65536U
/* Between two chances to forget, the nodes may grow this far. */
#define MOST_BYTES (BD_NODE_BYTES + BD_NODE_BYTES / 2)
#define MALLOC_OVERHEAD 16

static size_t node_size(size_t name_length)
{
	return sizeof(struct bd_node) + name_length + 1;
}

int bd_nodes_init(struct bd_nodes *nodes)
{
	*nodes = (struct bd_nodes){ .root = calloc(1, node_size(0)),
				    .buckets = calloc(BUCKETS, sizeof(struct bd_node *)) };
	return nodes->root && nodes->buckets ? 0 : -ENOMEM;
}

static struct bd_node *get_child(struct bd_nodes *nodes, struct bd_node *parent, const char *name,
				 size_t length)
{
	const uintptr_t hash = bd_hash_name(name, length) ^ (uintptr_t)parent >> 4;
	struct bd_node **bucket = &nodes->buckets[hash % BUCKETS], *node;

	for (node = *bucket; node; node = node->next_in_bucket) {
		if (node->parent == parent && !strncmp(node->name, name, length) &&
		    !node->name[length])
			return node;
	}
	if (parent->path_length + 1 + length >= BD_HINT_PATH || nodes->bytes > MOST_BYTES ||
	    !(node = calloc(1, node_size(length))))
		return NULL;
	nodes->bytes += node_size(length) + MALLOC_OVERHEAD;
	node->parent = parent;
	node->depth = parent->depth + 1;
	node->path_length = parent->path_length + 1 + length;
	memcpy(node->name, name, length);
	node->next_in_bucket = *bucket;
	return *bucket = node;
}

struct bd_node *bd_nodes_get(struct bd_nodes *nodes, const char *path)
{
	struct bd_node *node = nodes->root;

	while (node && *(path += strspn(path, "/"))) {
		const size_t length = strcspn(path, "/");

		node = get_child(nodes, node, path, length);
		path += length;
	}
	return node;
}

static void drop_listing(struct bd_nodes *nodes, struct bd_node *directory)
{
	if (!directory->listing)
		return;
	nodes->bytes -= directory->listing->size;
	free(directory->listing);
	directory->listing = NULL;
}

static bool applies(enum bd_use use, unsigned int type)
{
	if (use == BD_USE_STAT)
		return type != DT_DIR;
	return type == DT_UNKNOWN || type == (use == BD_USE_LIST ? DT_DIR : DT_REG);
}

void bd_nodes_list(struct bd_nodes *nodes, struct bd_node *directory,
		   const struct bd_entries *entries)
{
	const size_t size =
		sizeof(struct bd_listing) + BD_USES * entries->count * sizeof(struct bd_node *);
	struct bd_listing *listing = nodes->bytes > MOST_BYTES ? NULL : calloc(1, size);

	if (!listing)
		return;
	drop_listing(nodes, directory);
	directory->listing = listing;
	nodes->bytes += listing->size = size;
	for (enum bd_use use = 0; use < BD_USES; use++)
		listing->runs[use].nodes = listing->storage + use * entries->count;
	for (size_t i = 0; i < entries->count; i++) {
		const char *name = entries->names[i];
		struct bd_node *node = get_child(nodes, directory, name, strlen(name));

		if (!node)
			continue;
		node->place = i + 1;
		node->inode = bd_entry_dirent(name)->inode;
		node->type = bd_entry_type(name);
		for (enum bd_use use = 0; use < BD_USES; use++) {
			struct bd_run *run = &listing->runs[use];

			if (applies(use, node->type))
				run->nodes[run->count++] = node;
		}
	}
}

static void mark(struct bd_node *const *nodes, size_t count, bool is_kept)
{
	for (size_t i = 0; i < count; i++) {
		for (struct bd_node *node = nodes[i]; node; node = node->parent)
			node->is_kept = is_kept;
	}
}

static void forget_listing(struct bd_nodes *nodes, struct bd_node *node)
{
	if (node->is_kept || !node->listing)
		return;
	drop_listing(nodes, node);
	node->fetched &= ~(1U << BD_USE_LIST);
}

void bd_nodes_forget(struct bd_nodes *nodes, struct bd_node *const *kept, size_t count)
{
	struct bd_node *forgotten = NULL, *node;

	mark(kept, count, true);
	forget_listing(nodes, nodes->root);
	/* None is freed while a child may still look at it. */
	for (size_t i = 0; i < BUCKETS; i++) {
		for (struct bd_node **link = &nodes->buckets[i]; (node = *link);) {
			forget_listing(nodes, node);
			if (node->parent->is_kept) {
				link = &node->next_in_bucket;
				continue;
			}
			*link = node->next_in_bucket;
			node->next_in_bucket = forgotten;
			forgotten = node;
		}
	}
	while ((node = forgotten)) {
		forgotten = node->next_in_bucket;
		nodes->bytes -= node_size(strlen(node->name)) + MALLOC_OVERHEAD;
		free(node);
	}
	mark(kept, count, false);
}

void bd_nodes_destroy(struct bd_nodes *nodes)
{
	bd_nodes_forget(nodes, NULL, 0);
	free(nodes->root);
	free(nodes->buckets);
}

void bd_node_path(const struct bd_node *node, char path[BD_HINT_PATH])
{
	strcpy(path, "/");
	if (node->parent)
		path[node->path_length] = '\0';
	for (; node->parent; node = node->parent) {
		const size_t start = node->parent->path_length;

		path[start] = '/';
		memcpy(path + start + 1, node->name, node->path_length - start - 1);
	}
}

int bd_node_compare(const struct bd_node *a, const struct bd_node *b, enum bd_order order)
{
	if (order == BD_BY_NAME)
		return strcmp(a->name, b->name);
	if (order == BD_BY_INODE && a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	return (a->place > b->place) - (a->place < b->place);
}

static int compare(const void *a, const void *b, void *order)
{
	return bd_node_compare(*(struct bd_node *const *)a, *(struct bd_node *const *)b,
			       *(enum bd_order *)order);
}

uint32_t bd_run_seek(struct bd_run *run, enum bd_order order, const struct bd_node *after)
{
	uint32_t low = 0, high = after && after->place ? run->count : 0;

	if (run->order != order) {
		run->order = order;
		qsort_r(run->nodes, run->count, sizeof(struct bd_node *), compare, &order);
	}
	while (low < high) {
		const uint32_t middle = low + (high - low) / 2;

		if (bd_node_compare(run->nodes[middle], after, order) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
