/* SPDX-License-Identifier: MIT */
/*
 * Each measurement prints one JSON object a line. Costs are clock nanoseconds
 * per call. "answers" holds a digest of each run's results and effects, and
 * "expected" that of plain calls.
 */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "contender.h"

#define MAX_CONTENDERS 16
#define MAX_ROUNDS 101

struct settings {
	unsigned int rounds;
	/* A small batch is run again until a sample has this many calls. */
	size_t calls_per_sample;
	/* The clock counts the instructions of every thread, on one CPU. */
	bool counting;
	bool memory;
};

/* Interleave the contenders, on batches of about so many calls. */
void measure_batches(const struct plan *plan, size_t calls, const struct contender **contenders,
		     size_t count, const struct settings *settings);

/* Have the floor module make the plan's first call, so many times a sample. */
void measure_floor(const struct plan *plan, long loops, const struct settings *settings);

/* Stream calls through a ring that another thread polls: our worker, then io_uring's. */
void measure_polled(const struct workload *workload, size_t calls, const struct settings *settings);

/* Wait out work that an earlier run left to the background, if it would be counted. */
void let_clean_up(const struct settings *settings);

void begin_row(const struct plan *plan, const char *contender);
void print_costs(const char *key, const double *costs, size_t count);
void end_row(const uint64_t *answers, size_t count, uint64_t expected);
void print_absence(const struct plan *plan, const char *contender, const char *reason);

#endif
