// SPDX-License-Identifier: MIT
/*
 * Fuzz the reader of hints, and the plan behind it: run_hints SEED ROUNDS. A hostile writer
 * scribbles on the ring, from another thread too, and tasks get made-up results.
 */

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "prefetch/hints.h"
#include "prefetch/plan.h"
#include "support/check.h"

#define MOST_NODE_BYTES ((size_t)40 << 20)

static struct bd_hint_ring ring;
static struct bd_plan plan;
static __thread unsigned int seed;
static bool is_over;
static uint64_t heard, taken;

static unsigned int below(unsigned int limit)
{
	return (unsigned int)rand_r(&seed) % limit;
}

static void scribble(void)
{
	struct bd_hint *hint = &ring.hints[below(BD_HINT_SLOTS)];
	const unsigned int choice = below(4096);

	if (choice == 0)
		ring.tail += below(2) ? below(2 * BD_HINT_SLOTS) : (uint32_t)rand_r(&seed) << 1;
	else if (choice == 1)
		ring.head = (uint32_t)rand_r(&seed);
	else if (choice < 1024)
		hint->length = below(2) ? below(65536) : BD_HINT_PATH - 2 + below(4);
	else if (choice < 2048)
		hint->use = below(2) ? below(65536) : below(BD_USES + 1);
	else if (choice < 2100)
		hint->turn++;
	else
		hint->path[below(2) ? below(8) : below(BD_HINT_PATH)] = "/.\0a\377"[below(5)];
}

static void *keep_scribbling(void *first_seed)
{
	for (seed = (uintptr_t)first_seed; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); usleep(20))
		scribble();
	return NULL;
}

/* Mostly of few names, so that they meet the listings. */
static void write_hint(void)
{
	char path[BD_HINT_PATH + 256];
	const unsigned int depth = below(50) ? below(5) : 600, names = below(4) ? 4 : 1000000;
	size_t length = 0;

	for (unsigned int i = 0; i <= depth && length < BD_HINT_PATH; i++)
		length += sprintf(path + length, "/%0*u", below(20) ? 1 : 200, below(names));
	bd_hint_add(&ring, below(BD_USES), path, length < BD_HINT_PATH ? length : BD_HINT_PATH - 1);
}

static void hear(void *context, enum bd_use use, const char *path)
{
	CHECK(use < BD_USES && path[0] == '/' && strlen(path) < BD_HINT_PATH);
	bd_plan_hear(context, use, path);
	heard++;
}

static void make_up_listing(struct bd_entries *entries)
{
	static const uint8_t types[] = { DT_DIR, DT_REG, DT_REG, DT_UNKNOWN, DT_FIFO };

	for (unsigned int i = 0, count = below(100) ? below(8) : 3000; i < count; i++) {
		_Alignas(struct bd_dirent) char space[256] = { 0 };
		struct bd_dirent *dirent = (void *)space;

		*dirent = (struct bd_dirent){ .inode = below(9),
					      .size = sizeof(space),
					      .type = types[below(5)] };
		sprintf(dirent->name, "%0*u", below(20) ? 1 : 200, below(20) ? i : 0);
		CHECK_EQ(bd_entries_add(entries, space, sizeof(space)), 0);
	}
}

static void finish(struct bd_task *task)
{
	CHECK(task->path[0] == '/' && strlen(task->path) < BD_HINT_PATH);
	task->was_fetched = below(8);
	task->is_partial = !task->is_certain && !below(8);
	task->has_waited = below(2);
	task->mount = below(16);
	task->bytes = task->use == BD_USE_READ ? below(1 << 20) : 0;
	if (task->use == BD_USE_LIST)
		make_up_listing(&task->entries);
	bd_plan_finish(&plan, task);
	bd_entries_destroy(&task->entries);
	taken++;
}

int main(int count, char **words)
{
	/* Some stay under way for several rounds, while nodes are forgotten. */
	static struct bd_task tasks[8];
	struct bd_hint_reader reader = { .ring = &ring };
	char tree[] = "/1/2", *trees[] = { tree, NULL };
	pthread_t scribbler;

	CHECK_EQ(count, 3);
	seed = (unsigned int)atoi(words[1]);
	CHECK_EQ(bd_nodes_init(&plan.nodes), 0);
	plan.trees = trees;
	plan.fetches_trees = true;
	CHECK_EQ(pthread_create(&scribbler, NULL, keep_scribbling, (void *)(uintptr_t)~seed), 0);
	for (int round = atoi(words[2]); round > 0; round--) {
		for (unsigned int i = below(50) ? below(100) : 2 * BD_HINT_SLOTS; i; i--)
			(below(4) ? write_hint : scribble)();
		CHECK(bd_hints_read(&reader, hear, &plan) <= BD_HINT_SLOTS);
		plan.rests = false;
		if (!below(16))
			bd_plan_rest(&plan);
		for (unsigned int i = below(40); i; i--) {
			struct bd_task *task = &tasks[below(8)];

			if (task->path[0])
				finish(task);
			if (!bd_plan_take(&plan, task))
				task->path[0] = '\0';
		}
		CHECK(plan.nodes.bytes < MOST_NODE_BYTES);
	}
	__atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
	pthread_join(scribbler, NULL);
	bd_nodes_destroy(&plan.nodes);
	CHECK_EQ(plan.nodes.bytes, 0);
	printf("%llu %llu\n", (unsigned long long)heard, (unsigned long long)taken);
	return 0;
}
