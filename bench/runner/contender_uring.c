// SPDX-License-Identifier: MIT
/*
 * io_uring with one issuer, deferred task work and a registered ring. A queue
 * entry is used up when it is submitted, so each run fills and reaps.
 */

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "contender.h"
#include "support.h"

/* One for all sizes: a ring is torn down in the background, at another contender's cost. */
static struct io_uring shared_ring;

const char *open_uring(struct io_uring *ring, const struct plan *plan, unsigned int entries,
		       struct io_uring_params *params)
{
	static char reason[128];
	const int error = io_uring_queue_init_params(entries, ring, params);

	if (error) {
		snprintf(reason, sizeof(reason), "no io_uring: %s", strerror(-error));
		return reason;
	}
	must_not_fail(io_uring_register_ring_fd(ring), "registering the ring");
	if (plan->workload->uring_register)
		must_not_fail(plan->workload->uring_register(ring, plan->units),
			      "registering descriptors");
	return NULL;
}

static const char *uring_enter(const struct plan *plan)
{
	const struct workload *workload = plan->workload;
	struct io_uring_params params = { .flags = IORING_SETUP_SINGLE_ISSUER |
						   IORING_SETUP_DEFER_TASKRUN |
						   IORING_SETUP_SUBMIT_ALL };

	if (!workload->uring_queue && !workload->walk)
		return "no such op";
	return open_uring(&shared_ring, plan,
			  workload->walk ? LISTING_MAX : plan->units * workload->steps, &params);
}

static inline void submit_and_reap(int64_t *results, unsigned int completions)
{
	struct io_uring_cqe *cqe;
	unsigned int head, seen = 0;

	do {
		const int error = io_uring_submit_and_wait(&shared_ring, completions);

		if (error < 0)
			must_not_fail(error, "io_uring_submit_and_wait");
	} while (io_uring_cq_ready(&shared_ring) < completions);

	io_uring_for_each_cqe(&shared_ring, head, cqe)
	{
		if (results)
			results[cqe->user_data] = cqe->res;
		seen++;
	}
	io_uring_cq_advance(&shared_ring, seen);
}

static void uring_run(struct trial *trial)
{
	const struct workload *workload = trial->plan->workload;

	workload->uring_queue(&shared_ring, trial->units);
	submit_and_reap(trial->results, trial->steps - trial->units * workload->uring_silent);
}

static void uring_stat_listing(void *context, const struct listing *listing)
{
	(void)context;
	for (size_t entry = 0; entry < listing->count; entry++)
		io_uring_prep_statx(next_sqe(&shared_ring), listing->dir_fd, listing->names[entry],
				    STATX_FLAGS, STATX_BASIC_STATS, &listing->stats[entry]);
	submit_and_reap(NULL, listing->count);
}

static void uring_collect(struct trial *trial)
{
	const struct workload *workload = trial->plan->workload;

	if (!workload->uring_nop_answer)
		return;

	const int64_t answer = workload->uring_nop_answer();

	for (size_t step = 0; step < trial->steps; step++) {
		if (!trial->results[step])
			trial->results[step] = answer;
	}
}

const struct contender contender_io_uring = {
	.name = "io_uring",
	.enter = uring_enter,
	.run = uring_run,
	.stat_listing = uring_stat_listing,
	.collect = uring_collect,
};
