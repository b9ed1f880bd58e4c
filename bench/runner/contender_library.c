// SPDX-License-Identifier: MIT
/* libbatchdev on each backend, through its public interface. */

#include <stdlib.h>
#include <sys/stat.h>

#include "contender.h"
#include "support.h"

struct library {
	struct batchdev_batch *batch;
	struct batchdev_options options;
	struct batchdev_report report;
};

void fill_batch(struct batchdev_batch *batch, const struct step *steps, size_t count)
{
	batchdev_clear(batch);
	for (const struct step *step = steps; step < steps + count; step++) {
		if (step->nr == BATCHDEV_NR_LOAD)
			batchdev_load(batch, step->args[0], sizeof(int64_t));
		else
			batchdev_syscall(batch, step->nr, step->args, step->argc);
	}
}

static void library_prepare(struct trial *trial)
{
	struct library *library = allocate(1, sizeof(*library));

	library->batch = batchdev_new();
	if (!library->batch)
		err(EXIT_FAILURE, "batchdev_new");
	/* The report costs a few instructions, so only the first run, which warms up, makes one. */
	library->options = (struct batchdev_options){ .backend = trial->contender->backend,
						      .report = &library->report };
	if (!trial->plan->workload->walk)
		fill_batch(library->batch, trial->plan->steps, trial->steps);
	trial->state = library;
}

static void library_run(struct trial *trial)
{
	struct library *library = trial->state;

	/* A failure leaves ops without results, which the check of the answers finds. */
	batchdev_run(library->batch, &library->options);
}

static void copy_results(struct trial *trial)
{
	const struct library *library = trial->state;
	const struct batchdev_result *results = batchdev_get_results(library->batch);
	int64_t *copies = trial->results;

	if (!results)
		errx(EXIT_FAILURE, "%s: the batch did not run to its end", trial->contender->name);
	for (size_t step = 0, steps = trial->steps; step < steps; step++)
		copies[step] = results[step].value;
}

static void refill_run(struct trial *trial)
{
	struct library *library = trial->state;

	fill_batch(library->batch, trial->plan->steps, trial->steps);
	library_run(trial);
	copy_results(trial);
}

static void library_stat_listing(void *context, const struct listing *listing)
{
	struct trial *trial = context;
	struct library *library = trial->state;

	batchdev_clear(library->batch);
	for (size_t entry = 0; entry < listing->count; entry++)
		batchdev_statx(library->batch, batchdev_int(listing->dir_fd), listing->names[entry],
			       STATX_FLAGS, STATX_BASIC_STATS, &listing->stats[entry]);
	library_run(trial);
}

/* A closed gate would pass the emulator off as the driver. */
static void check_report(struct trial *trial)
{
	struct library *library = trial->state;
	const struct workload *workload = trial->plan->workload;
	const enum batchdev_backend wanted = trial->contender->backend;

	trial->backend = batchdev_backend_name(library->report.backend);
	if (wanted != BATCHDEV_BACKEND_AUTO && library->report.backend != wanted)
		errx(EXIT_FAILURE, "%s ran on %s", trial->contender->name, trial->backend);
	if (!workload->walk &&
	    library->report.calls != trial->units * (workload->steps - workload->loads))
		errx(EXIT_FAILURE, "%s made the wrong number of calls", trial->contender->name);
	library->options.report = NULL;
}

static void library_collect(struct trial *trial)
{
	const struct library *library = trial->state;

	if (library->options.report)
		check_report(trial);
	if (!trial->plan->workload->walk)
		copy_results(trial);
}

static void library_release(struct trial *trial)
{
	struct library *library = trial->state;

	batchdev_free(library->batch);
	free(library);
}

#define LIBRARY(label, which, how)                                                             \
	{                                                                                      \
		.name = (label), .backend = (which), .prepare = library_prepare, .run = (how), \
		.stat_listing = library_stat_listing, .collect = library_collect,              \
		.release = library_release,                                                    \
	}

const struct contender contender_emulator =
	LIBRARY("emulator", BATCHDEV_BACKEND_EMULATOR, library_run);
const struct contender contender_write = LIBRARY("write", BATCHDEV_BACKEND_WRITE, library_run);
const struct contender contender_ring = LIBRARY("ring", BATCHDEV_BACKEND_RING, library_run);
const struct contender contender_auto = LIBRARY("auto", BATCHDEV_BACKEND_AUTO, library_run);
const struct contender contender_ring_refill =
	LIBRARY("ring_refill", BATCHDEV_BACKEND_RING, refill_run);
