/* SPDX-License-Identifier: MIT */
/* A contender is one way to make a workload's calls, and a trial is its attempt at one size. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "workload.h"

/* A workload, set up for the largest size that will be tried. */
struct plan {
	const struct workload *workload;
	struct step *steps;
	size_t units;
};

struct trial {
	const struct contender *contender;
	const struct plan *plan;
	size_t units;
	size_t steps;
	/* One for each step. */
	int64_t *results;
	/* The backend that the library says it used, or NULL. */
	const char *backend;
	void *state;
};

struct contender {
	const char *name;
	/* Optional. Returns NULL, or why it can't run this workload. */
	const char *(*enter)(const struct plan *plan);
	/* Optional, and not timed. */
	void (*prepare)(struct trial *trial);
	void (*run)(struct trial *trial);
	/* What is timed in place of run() for a workload that walks. Its context is the trial. */
	stat_listing_fn *stat_listing;
	/* Optional, and not timed. Fill in the results, if run() left them elsewhere. */
	void (*collect)(struct trial *trial);
	/* Optional. */
	void (*release)(struct trial *trial);
	enum batchdev_backend backend;
};

extern const struct contender contender_direct, contender_emulator, contender_write, contender_ring,
	contender_ring_refill, contender_auto, contender_sys_batch, contender_compat,
	contender_io_uring;

struct plan make_plan(const struct workload *workload, size_t calls);

/* Replace a batch's ops with these. */
void fill_batch(struct batchdev_batch *batch, const struct step *steps, size_t count);

/* Set up a ring for a plan. Returns NULL, or why this kernel gives none. */
const char *open_uring(struct io_uring *ring, const struct plan *plan, unsigned int entries,
		       struct io_uring_params *params);

#endif
