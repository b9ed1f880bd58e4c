// SPDX-License-Identifier: MIT
/* Timing contenders side by side, and taking their answers. */

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "measure.h"
#include "support.h"

/* A few RCU grace periods. A guest that counts instructions skips idle time. */
#define SETTLE_US 40000
#define NO_RESULT INT64_C(0x5eed5eed5eed)

struct access_set {
	long user_bytes;
	long kernel_bytes;
};

/* A trial, and what has been seen of it. Sample 0 is the warm-up. */
struct record {
	struct trial trial;
	size_t calls;
	double costs[1 + MAX_ROUNDS];
	uint64_t answers[1 + MAX_ROUNDS];
	struct access_set access_set;
};

static size_t units_of(const struct workload *workload, size_t calls)
{
	const size_t units = calls / (workload->steps - workload->loads);

	return units ? units : 1;
}

struct plan make_plan(const struct workload *workload, size_t calls)
{
	struct plan plan = { .workload = workload, .units = units_of(workload, calls) };

	plan.steps = allocate(plan.units * workload->steps, sizeof(*plan.steps));
	if (workload->plan)
		workload->plan(plan.steps, plan.units);
	return plan;
}

void let_clean_up(const struct settings *settings)
{
	if (settings->counting)
		usleep(SETTLE_US);
}

static struct access_set access_set_now(void)
{
	struct access_set now = { 1024 * read_field("/proc/self/smaps_rollup", "Anonymous:"), 0 };
	glob_t found;

	if (glob("/proc/self/fdinfo/*", 0, NULL, &found))
		errx(EXIT_FAILURE, "can't list /proc/self/fdinfo");
	for (size_t index = 0; index < found.gl_pathc; index++) {
		/* The descriptor with which they were listed has gone. */
		if (!access(found.gl_pathv[index], R_OK))
			now.kernel_bytes += read_field(found.gl_pathv[index], "ring_bytes:");
	}
	globfree(&found);
	return now;
}

/* Digest a run's results and effects, and leave nothing that could pass for the next run's. */
static uint64_t take_answer(struct trial *trial)
{
	const struct workload *workload = trial->plan->workload;
	uint64_t digest = workload->clean_up ? workload->clean_up(trial->results, trial->units) : 0;

	for (size_t step = 0; step < trial->steps; step++) {
		const int64_t result = trial->results[step];

		digest = digest_word(digest,
				     trial->plan->steps[step].opaque && result > 0 ? 0 : result);
		trial->results[step] = NO_RESULT;
	}
	return digest;
}

static void take_sample(struct record *record, unsigned int sample, size_t repeats)
{
	struct trial *trial = &record->trial;
	const struct contender *contender = trial->contender;
	const struct workload *workload = trial->plan->workload;
	void (*const run)(struct trial *) = contender->run;
	uint64_t walked = 0;
	const int64_t start = read_clock(CLOCK_MONOTONIC);

	if (workload->walk) {
		walked = workload->walk(contender->stat_listing, trial, &record->calls);
	} else {
		for (size_t left = repeats; left; left--)
			run(trial);
	}
	record->costs[sample] =
		(double)(read_clock(CLOCK_MONOTONIC) - start) / (double)(record->calls * repeats);

	if (contender->collect)
		contender->collect(trial);
	record->answers[sample] = workload->walk ? walked : take_answer(trial);
}

static void warm_up(struct record *record, const struct plan *plan, size_t units,
		    const struct contender *contender, bool memory)
{
	const struct workload *workload = plan->workload;
	struct trial *trial = &record->trial;

	*trial = (struct trial){ .contender = contender,
				 .plan = plan,
				 .units = units,
				 .steps = units * workload->steps,
				 .results = allocate(units * workload->steps, sizeof(int64_t)) };
	for (size_t step = 0; step < trial->steps; step++)
		trial->results[step] = NO_RESULT;
	record->calls = units * (workload->steps - workload->loads);

	const struct access_set before = memory ? access_set_now() : (struct access_set){ 0 };

	if (contender->prepare)
		contender->prepare(trial);
	take_sample(record, 0, 1);
	if (memory) {
		record->access_set = access_set_now();
		record->access_set.user_bytes -= before.user_bytes;
		record->access_set.kernel_bytes -= before.kernel_bytes;
	}
}

static void release(struct trial *trial)
{
	if (trial->contender->release)
		trial->contender->release(trial);
	free(trial->results);
}

static void print_record(const struct record *record, uint64_t expected,
			 const struct settings *settings)
{
	begin_row(record->trial.plan, record->trial.contender->name);
	printf(", \"n\": %zu", record->calls);
	if (record->trial.backend)
		printf(", \"backend\": \"%s\"", record->trial.backend);
	if (settings->memory)
		printf(", \"user_bytes\": %ld, \"kernel_bytes\": %ld",
		       record->access_set.user_bytes, record->access_set.kernel_bytes);
	print_costs("samples", record->costs + 1, settings->rounds);
	end_row(record->answers, 1 + settings->rounds, expected);
}

void measure_batches(const struct plan *plan, size_t calls, const struct contender **contenders,
		     size_t count, const struct settings *settings)
{
	static struct record reference, records[MAX_CONTENDERS];
	const size_t units = units_of(plan->workload, calls);
	const size_t repeats =
		plan->workload->single_shot ? 1 : (settings->calls_per_sample + calls - 1) / calls;

	warm_up(&reference, plan, units, &contender_direct, false);
	release(&reference.trial);
	for (size_t index = 0; index < count; index++)
		warm_up(&records[index], plan, units, contenders[index], settings->memory);

	/* Each round starts one further on, so that no contender always goes first. */
	for (unsigned int round = 1; round <= settings->rounds; round++) {
		for (size_t turn = 0; turn < count; turn++) {
			struct record *record = &records[(round + turn) % count];

			/* Else real caches would be as the contender before had left them. */
			if (!settings->counting)
				take_sample(record, round, 1);
			let_clean_up(settings);
			take_sample(record, round, repeats);
		}
	}
	for (size_t index = 0; index < count; index++) {
		print_record(&records[index], reference.answers[0], settings);
		release(&records[index].trial);
	}
}
