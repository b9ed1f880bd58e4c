// SPDX-License-Identifier: MIT

#include "prefetch.h"

#include <fcntl.h>
#include <poll.h>

#include "base/clock.h"
#include "engine/thread_group.h"
#include "fetch.h"
#include "hints.h"

/* A thread starts only when work is waiting, and a fetch has waited for a disk or a server. */
#define THREADS 32
/* The ring is polled, so that a hint costs the command no system call. */
#define SHORTEST_PAUSE (250 * BD_MICROSECOND)
#define RESTING_PAUSE (32 * BD_MILLISECOND)
#define LONGEST_PAUSE (16 * BD_MILLISECOND)
/* If the command outlives its exit by this much, that was the exit of a child of vfork. */
#define LONGEST_EXIT (1000 * BD_MILLISECOND)
/* Time for the command to show that it can be followed, before named trees are fetched whole. */
#define TREES_DELAY (10 * BD_MILLISECOND)

/*
 * Each fetch that was cached already takes from the patience, and at none a rest begins. Cached
 * names say little of inodes, or those of contents, so a lesser use than the command's takes less.
 */
#define CACHED 8
#define LESSER_CACHED 4
#define PATIENCE_PER_WAIT (16 * CACHED)
#define FIRST_PATIENCE (24 * CACHED)
#define MOST_PATIENCE (128 * CACHED)
#define SHORTEST_REST (16 * BD_MILLISECOND)
#define LONGEST_REST (512 * BD_MILLISECOND)

struct prefetcher {
	struct bd_thread_group group;
	struct bd_fetcher fetcher;
	struct bd_plan plan;
	unsigned int idle_threads;
	int patience;
	bool wants_hints;
	int64_t rest, rest_end;
	uint64_t rests;
};

static void want_hints(struct prefetcher *prefetcher, bool wants)
{
	prefetcher->wants_hints = wants;
	__atomic_store_n(&prefetcher->fetcher.ring->rests, !wants, __ATOMIC_RELAXED);
}

static void judge_cache(struct prefetcher *prefetcher, const struct bd_task *task)
{
	const int loss = task->use < prefetcher->plan.greatest_use ? LESSER_CACHED : CACHED;

	/* A named tree has no command to keep pace with, so a rest would never get past a cached
	 * part. */
	if (prefetcher->plan.fetches_trees && *prefetcher->plan.trees)
		return;
	if (task->has_waited && (prefetcher->patience += PATIENCE_PER_WAIT) >= MOST_PATIENCE) {
		prefetcher->patience = MOST_PATIENCE;
		prefetcher->rest = SHORTEST_REST;
		prefetcher->rest_end = 0;
	} else if (!task->has_waited && !prefetcher->plan.rests &&
		   (prefetcher->patience -= loss) <= 0) {
		bd_plan_rest(&prefetcher->plan);
		want_hints(prefetcher, false);
		prefetcher->rest_end = bd_clock_now() + prefetcher->rest;
		prefetcher->patience = FIRST_PATIENCE;
		prefetcher->rest = (int64_t)bd_min(4 * prefetcher->rest, LONGEST_REST);
		prefetcher->rests++;
	}
}

static void wake_for_work(struct prefetcher *prefetcher)
{
	if (bd_plan_has_work(&prefetcher->plan))
		pthread_cond_signal(&prefetcher->group.changed);
}

static int work(struct bd_worker *worker)
{
	struct bd_thread_group *group = worker->group;
	struct prefetcher *prefetcher = group->context;
	struct bd_task task;
	int error = bd_executor_open(&worker->executor, BD_FETCH_OPS);

	pthread_mutex_lock(&group->lock);
	while (!error) {
		if (!bd_plan_take(&prefetcher->plan, &task)) {
			prefetcher->idle_threads++;
			error = bd_group_wait(worker);
			prefetcher->idle_threads--;
			continue;
		}
		wake_for_work(prefetcher);
		pthread_mutex_unlock(&group->lock);
		bd_fetch(&prefetcher->fetcher, &worker->executor, &task);
		pthread_mutex_lock(&group->lock);
		bd_plan_finish(&prefetcher->plan, &task);
		bd_fetch_release(&prefetcher->fetcher, &task);
		judge_cache(prefetcher, &task);
		if (task.has_waited && !prefetcher->idle_threads &&
		    bd_plan_has_work(&prefetcher->plan) &&
		    bd_growth_is_due(&group->growth, &worker->pace))
			bd_group_start_thread(worker);
	}
	pthread_mutex_unlock(&group->lock);
	bd_executor_close(&worker->executor);
	return error;
}

/* With the lock. Returns how many hints there were. */
static unsigned int attend(struct prefetcher *prefetcher, struct bd_hint_reader *reader,
			   int64_t now)
{
	const unsigned int hints = bd_hints_read(reader, bd_plan_hear, &prefetcher->plan);

	/* A rest ends in two rounds, so that the first finds where the command has got to. */
	if (prefetcher->wants_hints)
		prefetcher->plan.rests = false;
	else if (now >= prefetcher->rest_end)
		want_hints(prefetcher, true);
	if (!prefetcher->group.threads && bd_plan_has_work(&prefetcher->plan))
		bd_group_start_thread(&prefetcher->group.caller);
	wake_for_work(prefetcher);
	return hints;
}

int bd_prefetch(struct bd_hint_ring *ring, int pidfd, char **trees,
		struct bd_prefetch_report *report)
{
	/* Threads outlive this call. */
	static struct prefetcher prefetcher = { .wants_hints = true,
						.patience = FIRST_PATIENCE,
						.rest = SHORTEST_REST };
	struct bd_plan *plan = &prefetcher.plan;
	struct bd_hint_reader reader = { .ring = ring };
	const int64_t began = bd_clock_now();
	int64_t pause = SHORTEST_PAUSE, last_running = began;

	prefetcher.fetcher.ring = ring;
	prefetcher.fetcher.descriptors = open("/proc/self/fd", O_PATH | O_CLOEXEC);
	if (prefetcher.fetcher.descriptors < 0 || bd_nodes_init(&plan->nodes))
		return -errno;
	plan->trees = trees;
	plan->most_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4;
	prefetcher.group.work = work;
	prefetcher.group.context = &prefetcher;
	bd_group_init(&prefetcher.group, NULL, THREADS, BD_FETCH_DESCRIPTORS);
	for (;;) {
		const struct timespec timeout = bd_clock_timespec(pause);
		const int ended = ppoll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, &timeout, NULL);
		const int64_t now = bd_clock_now();

		pthread_mutex_lock(&prefetcher.group.lock);
		if (ended)
			break;
		if (!__atomic_load_n(&ring->ends, __ATOMIC_RELAXED))
			last_running = now;
		else if (now - last_running > LONGEST_EXIT)
			__atomic_store_n(&ring->ends, 0, __ATOMIC_RELAXED);
		if (!plan->fetches_trees && now - began > TREES_DELAY)
			plan->fetches_trees = plan->has_news = true;

		const unsigned int hints = attend(&prefetcher, &reader, now);

		report->hints += hints;
		pause = !prefetcher.wants_hints
				? (int64_t)bd_min(prefetcher.rest_end - now, RESTING_PAUSE)
			: hints || plan->rests ? SHORTEST_PAUSE
					       : (int64_t)bd_min(pause + pause / 4, LONGEST_PAUSE);
		pthread_mutex_unlock(&prefetcher.group.lock);
	}
	report->hints += bd_hints_read(&reader, bd_plan_hear, plan);
	for (enum bd_use use = 0; use < BD_USES; use++)
		report->tallies[use] = plan->cursors[use].tally;
	report->bytes = plan->bytes;
	report->rests = prefetcher.rests;
	return 0;
}
