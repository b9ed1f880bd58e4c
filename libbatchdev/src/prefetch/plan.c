// SPDX-License-Identifier: MIT

#include "plan.h"

#include <dirent.h>

/* Costs are about a file server's requests. */
static const unsigned int cost[BD_USES] = {
	[BD_USE_LIST] = 4, [BD_USE_STAT] = 1, [BD_USE_READ] = 4
};
#define ENTRIES_PER_COST 32
#define BYTES_PER_COST (128 << 10)
#define WINDOW 2048
/* A command that uses nothing more costs us this much. Half of its own cost is added. */
static const unsigned int allowance[BD_USES] = {
	[BD_USE_LIST] = 400, [BD_USE_STAT] = 600, [BD_USE_READ] = 500
};
/* Until then, each use after the first allows this many fetches. */
#define RAMP 8
#define VOTE 32
/* In hints. */
#define LATELY 8
/* FUSE often looks up one name at a time in a directory, so threads first spread over many. */
#define FEW_AT_ONCE 2
#define MANY_AT_ONCE 32

static bool has(unsigned int bits, enum bd_use use)
{
	return bits >> use & 1;
}

static bool is_followed(const struct bd_node *directory)
{
	return directory && (has(directory->used, BD_USE_LIST) || directory->listing);
}

static enum bd_order order_of(const struct bd_cursor *cursor)
{
	enum bd_order best = 0;

	/* Where two agree, the best does not change with every step. */
	for (enum bd_order order = 1; order < BD_ORDERS; order++) {
		if (cursor->votes[order] > cursor->votes[best] + VOTE / 2)
			best = order;
	}
	return best;
}

/* Votes lose an eighth at each step, so an order that always fits comes to 8 * VOTE. */
static bool knows_order(const struct bd_cursor *cursor)
{
	return cursor->votes[order_of(cursor)] > 7 * VOTE;
}

static void vote(struct bd_cursor *cursor, struct bd_run *run, const struct bd_node *node)
{
	for (enum bd_order order = 0; run->last && order < BD_ORDERS; order++) {
		cursor->votes[order] -= cursor->votes[order] / 8;
		cursor->votes[order] += bd_node_compare(run->last, node, order) < 0 ? VOTE : 0;
	}
	run->last = node;
}

static void refund(struct bd_plan *plan, struct bd_node *node, enum bd_use use)
{
	plan->cursors[use].unused -= node->charged[use];
	node->charged[use] = 0;
}

/* Opening a directory looks like reading a file, so a use counts once the type is known. */
static void count_use(struct bd_plan *plan, struct bd_node *node, enum bd_use use)
{
	if (has(node->counted, use) || !has(node->used, use) ||
	    (use != BD_USE_LIST && (!node->place || node->type == DT_DIR)))
		return;
	node->counted |= 1U << use;
	plan->cursors[use].uses++;
}

/* Following does better than fetching all. */
static void drop_tree(struct bd_plan *plan, const char *path)
{
	for (char **tree = plan->trees; *tree; tree++) {
		if (!strcmp(*tree, path))
			**tree = '\0';
	}
}

void bd_plan_hear(void *context, enum bd_use use, const char *path)
{
	struct bd_plan *plan = context;
	struct bd_node *node = bd_nodes_get(&plan->nodes, path);

	plan->has_news = true;
	if (!node || (use != BD_USE_LIST && (!is_followed(node->parent) || node->type == DT_DIR)))
		return;

	struct bd_cursor *cursor = &plan->cursors[use];

	if (!has(node->used, use) && node->place && node->parent->listing)
		vote(cursor, &node->parent->listing->runs[use], node);
	cursor->tally.used += has(node->finished & ~node->used, use);
	node->used |= 1U << use;
	cursor->heard_at = ++plan->hints;
	if (use > plan->greatest_use)
		plan->greatest_use = use;
	count_use(plan, node, use);
	for (enum bd_use lesser = 0; lesser <= use; lesser++)
		refund(plan, node, lesser);
	cursor->directory = use == BD_USE_LIST ? node : node->parent;
	for (struct bd_node *above = cursor->directory; above; above = above->parent) {
		above->entered |= 1U << use;
		if (above->parent && above->parent->listing)
			above->parent->listing->last_entered[use] = above;
	}
	if (use != BD_USE_LIST)
		return;
	node->type = DT_DIR;
	if (node->is_partial)
		node->fetched = node->is_partial = 0;
	if (node->depth > plan->deepest)
		plan->deepest = node->depth;
	drop_tree(plan, path);
}

static void enqueue(struct bd_plan *plan, struct bd_planned planned)
{
	struct bd_node *node = planned.node;
	const enum bd_use use = planned.use;

	plan->queue[plan->count++] = planned;
	if (use != BD_USE_LIST)
		node->parent->busy++;
	/* Opening a file brings its status. */
	node->fetched |= 1U << use | (use == BD_USE_READ) << BD_USE_STAT;
	if (!has(node->used, use) && !node->charged[use]) {
		node->charged[use] = cost[use];
		plan->cursors[use].unused += cost[use];
	}
}

static bool can_afford(const struct bd_plan *plan, enum bd_use use)
{
	const struct bd_cursor *cursor = &plan->cursors[use];
	const uint64_t own = cursor->uses ? (cursor->uses - 1) * cost[use] : 0;

	return cursor->unused <
	       (own * RAMP < allowance[use] ? own * RAMP : allowance[use]) + own / 2;
}

/* One look ahead from a cursor. */
struct search {
	struct bd_plan *plan;
	enum bd_use use;
	int distance_left;
	unsigned int queue_end, most_at_once;
};

static bool goes_on(const struct search *search)
{
	return search->distance_left > 0 && search->plan->count < search->queue_end;
}

static bool is_crowded(const struct search *search, const struct bd_node *directory)
{
	return directory->mount & BD_MOUNT_REMOTE && directory->busy >= search->most_at_once;
}

static void search_files(struct search *search, struct bd_run *run)
{
	const enum bd_use use = search->use;
	const struct bd_cursor *cursor = &search->plan->cursors[use];
	const uint32_t start = bd_run_seek(run, order_of(cursor), run->last);
	/* What the command has passed it has left out, if we know its order. */
	const uint32_t end = knows_order(cursor) ? run->count : start + run->count;

	for (uint32_t i = start; i < end && goes_on(search); i++) {
		struct bd_node *node = run->nodes[i % run->count];

		search->distance_left -= has(node->used, use) ? 1 : node->charged[use] ?: cost[use];
		if (has(node->used | node->fetched, use) || is_crowded(search, node->parent))
			continue;
		if (can_afford(search->plan, use))
			enqueue(search->plan, (struct bd_planned){ .node = node, .use = use });
		else
			search->distance_left = 0;
	}
}

/* What is left of a directory: its files, then its subdirectories. */
static void search_directory(struct search *search, struct bd_node *directory)
{
	struct bd_plan *plan = search->plan;
	const struct bd_cursor *lister = &plan->cursors[BD_USE_LIST];

	search->distance_left -= directory->charged[BD_USE_LIST] ?: cost[BD_USE_LIST];
	if (!has(directory->fetched, BD_USE_LIST) &&
	    (has(directory->used, BD_USE_LIST) || can_afford(plan, BD_USE_LIST)))
		enqueue(plan, (struct bd_planned){ .node = directory, .use = BD_USE_LIST });
	if (!directory->listing)
		return;
	if (search->use != BD_USE_LIST)
		search_files(search, &directory->listing->runs[search->use]);
	/* The command may have a limit on depth. */
	if (directory->depth >= plan->deepest)
		return;

	struct bd_run *run = &directory->listing->runs[BD_USE_LIST];
	const uint32_t start =
		bd_run_seek(run, order_of(lister), directory->listing->last_entered[search->use]);
	const uint32_t end = knows_order(lister) ? run->count : start + run->count;

	for (uint32_t i = start; i < end && goes_on(search); i++) {
		struct bd_node *node = run->nodes[i % run->count];

		search->distance_left--;
		if (!has(node->entered, search->use) &&
		    (node->type == DT_DIR || node->type == DT_UNKNOWN))
			search_directory(search, node);
	}
}

static void search_from_cursor(struct bd_plan *plan, enum bd_use use, unsigned int most_at_once)
{
	/* Until a fetch has had to wait, all may be cached, so only the likeliest is tried. */
	const unsigned int end = plan->is_cold ? plan->count + BD_PLAN_QUEUE / (BD_USES + 1) : 1;
	struct search search = { plan, use, WINDOW, end, most_at_once };

	for (struct bd_node *directory = plan->cursors[use].directory;
	     is_followed(directory) && goes_on(&search); directory = directory->parent)
		search_directory(&search, directory);
}

/* Fetch all of a tree that the user named. Returns whether that is done. */
static bool search_tree(struct search *search, struct bd_node *directory, bool is_top)
{
	struct bd_plan *plan = search->plan;
	struct bd_listing *listing = directory->listing;

	search->distance_left -= cost[BD_USE_LIST];
	if (!has(directory->fetched, BD_USE_LIST) && !directory->is_done)
		enqueue(plan, (struct bd_planned){ directory, BD_USE_LIST, true, is_top });
	if (!listing || directory->is_done)
		return directory->is_done;

	const struct bd_run *files = &listing->runs[BD_USE_STAT],
			    *below = &listing->runs[BD_USE_LIST];

	while (listing->files_done < files->count && goes_on(search) &&
	       !is_crowded(search, directory)) {
		struct bd_node *node = files->nodes[listing->files_done++];
		const enum bd_use use = plan->bytes < plan->most_bytes ? BD_USE_READ : BD_USE_STAT;

		if (!has(node->fetched, BD_USE_STAT))
			enqueue(plan, (struct bd_planned){ .node = node, .use = use });
	}
	for (uint32_t i = listing->directories_done; i < below->count && goes_on(search); i++) {
		if (search_tree(search, below->nodes[i], false) && i == listing->directories_done)
			listing->directories_done++;
	}
	directory->is_done =
		listing->files_done == files->count && listing->directories_done == below->count;
	if (!directory->is_done && !plan->tree_directory)
		plan->tree_directory = directory;
	return directory->is_done;
}

static void search_trees(struct bd_plan *plan, unsigned int most_at_once)
{
	struct search search = { plan, BD_USE_READ, WINDOW, BD_PLAN_QUEUE, most_at_once };

	plan->tree_directory = NULL;
	for (; *plan->trees && goes_on(&search); plan->trees++) {
		struct bd_node *top =
			**plan->trees ? bd_nodes_get(&plan->nodes, *plan->trees) : NULL;

		if (top && !search_tree(&search, top, true))
			return;
	}
}

static void bound_memory(struct bd_plan *plan)
{
	struct bd_node *kept[BD_USES + 1] = { [BD_USES] = plan->tree_directory };

	if (plan->nodes.bytes < BD_NODE_BYTES)
		return;
	for (enum bd_use use = 0; use < BD_USES; use++)
		kept[use] = plan->cursors[use].directory;
	bd_nodes_forget(&plan->nodes, kept, BD_USES + 1);
	if (plan->nodes.bytes < BD_NODE_BYTES - BD_NODE_BYTES / 8)
		return;
	bd_nodes_forget(&plan->nodes, NULL, 0);
	for (enum bd_use use = 0; use < BD_USES; use++)
		plan->cursors[use].directory = NULL;
}

void bd_plan_rest(struct bd_plan *plan)
{
	plan->rests = true;
	plan->is_cold = false;
	plan->cursors[BD_USE_STAT].directory = plan->cursors[BD_USE_READ].directory = NULL;
}

static bool is_lively(const struct bd_plan *plan, enum bd_use use)
{
	const struct bd_cursor *cursor = &plan->cursors[use];

	return cursor->directory && plan->hints - cursor->heard_at < LATELY &&
	       can_afford(plan, use);
}

bool bd_plan_has_work(struct bd_plan *plan)
{
	if (plan->first < plan->count || !plan->has_news || plan->rests)
		return plan->first < plan->count;
	plan->first = plan->count = 0;
	bound_memory(plan);
	for (unsigned int most = FEW_AT_ONCE; !plan->count && most <= MANY_AT_ONCE; most *= 4) {
		for (int use = BD_USES - 1; use >= 0; use--) {
			search_from_cursor(plan, use, most);
			if (!plan->is_cold && is_lively(plan, use))
				break;
		}
		if (plan->fetches_trees)
			search_trees(plan, most);
	}
	return plan->has_news = plan->count;
}

bool bd_plan_take(struct bd_plan *plan, struct bd_task *task)
{
	while (bd_plan_has_work(plan)) {
		const struct bd_planned next = plan->queue[plan->first++];
		const struct bd_node *node = next.node;
		const bool is_certain = next.is_top || has(node->used, BD_USE_LIST);

		if (next.use != BD_USE_LIST && has(node->used, next.use)) {
			node->parent->busy--;
			continue;
		}
		*task = (struct bd_task){ .use = next.use,
					  .is_certain = is_certain,
					  .is_whole = is_certain || next.is_in_tree,
					  .mount = node->parent ? node->parent->mount : 0,
					  .type = node->type };
		bd_node_path(node, task->path);
		return true;
	}
	return false;
}

static void take_listing(struct bd_plan *plan, struct bd_node *directory,
			 const struct bd_task *task)
{
	if (task->is_partial && has(directory->used, BD_USE_LIST))
		directory->fetched = 0;
	else
		directory->is_partial = task->is_partial;
	if (task->was_fetched) {
		directory->mount = task->mount;
		bd_nodes_list(&plan->nodes, directory, &task->entries);
	}
	directory->is_done = !directory->listing;
	for (enum bd_use use = 0; directory->listing && use < BD_USES; use++) {
		struct bd_run *run = &directory->listing->runs[use];
		const enum bd_order order = order_of(&plan->cursors[use]);

		for (uint32_t i = 0; i < run->count; i++) {
			struct bd_node *node = run->nodes[i];

			count_use(plan, node, use);
			if (has(node->used, use) &&
			    (!run->last || bd_node_compare(run->last, node, order) < 0))
				run->last = node;
		}
	}
}

void bd_plan_finish(struct bd_plan *plan, const struct bd_task *task)
{
	struct bd_node *node = bd_nodes_get(&plan->nodes, task->path);
	struct bd_cursor *cursor = &plan->cursors[task->use];

	plan->bytes += task->bytes;
	plan->is_cold |= task->has_waited;
	plan->has_news = true;
	if (!node)
		return;
	node->type = task->type;
	if (task->was_fetched && !has(node->finished, task->use)) {
		node->finished |= 1U << task->use;
		cursor->tally.fetched++;
		cursor->tally.used += has(node->used, task->use);
	}
	if (task->use == BD_USE_LIST)
		take_listing(plan, node, task);
	/* The directory may have been forgotten meanwhile. */
	else if (node->parent->busy)
		node->parent->busy--;
	if (node->charged[task->use]) {
		const size_t more =
			task->bytes / BYTES_PER_COST + task->entries.count / ENTRIES_PER_COST;
		const size_t total = cost[task->use] + more;
		const uint8_t charge = total < UINT8_MAX ? total : UINT8_MAX;

		cursor->unused += charge - node->charged[task->use];
		node->charged[task->use] = charge;
	}
}
