// SPDX-License-Identifier: MIT
/* A program for sys_batch, run by system call 183 and by the compatibility library. */

#include <linux/batch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "contender.h"
#include "support.h"

/* Besides its own slot, a step needs one to copy in each argument that is a reference. */
#define SLOTS_PER_STEP 3

struct program {
	syscall_t *calls;
	long *results;
	size_t length;
	/* For each step of the plan, where its result appears. */
	long **sources;
};

static void add_step(struct program *program, const struct step *step, long **source)
{
	size_t slot = program->length;

	if (step->nr == BATCHDEV_NR_LOAD) {
		*source = (long *)(intptr_t)step->args[0].value;
		return;
	}
	for (size_t position = 0; position < step->argc; position++)
		slot += step->args[position].is_reference;

	syscall_t *call = &program->calls[slot];

	*call = (syscall_t){ .nr = step->nr, .argc = step->argc };
	for (size_t position = 0; position < step->argc; position++) {
		const struct batchdev_arg arg = step->args[position];

		if (arg.is_reference)
			program->calls[program->length++] = scall2(
				wdcpy, 0, 0, 0, &call->arg[position], program->sources[arg.value]);
		else
			call->arg[position] = arg.value;
	}
	*source = &program->results[program->length++];
}

static void program_prepare(struct trial *trial)
{
	struct program *program = allocate(1, sizeof(*program));
	const bool walks = trial->plan->workload->walk;
	const size_t slots = walks ? LISTING_MAX : trial->steps * SLOTS_PER_STEP;

	program->calls = allocate(slots, sizeof(*program->calls));
	program->results = allocate(slots, sizeof(*program->results));
	program->sources = allocate(trial->steps, sizeof(*program->sources));
	for (size_t step = 0; !walks && step < trial->steps; step++)
		add_step(program, &trial->plan->steps[step], &program->sources[step]);
	/* The original module can't fault a page in. */
	for (size_t slot = 0; slot < program->length; slot++)
		program->results[slot] = -1;
	trial->state = program;
}

static void list_calls(struct program *program, const struct listing *listing)
{
	for (size_t entry = 0; entry < listing->count; entry++)
		program->calls[entry] =
			scall5(statx, 0, 0, 0, listing->dir_fd, listing->names[entry], STATX_FLAGS,
			       STATX_BASIC_STATS, &listing->stats[entry]);
	program->length = listing->count;
}

static void program_collect(struct trial *trial)
{
	struct program *program = trial->state;

	for (size_t step = 0; !trial->plan->workload->walk && step < trial->steps; step++)
		trial->results[step] = *program->sources[step];
	for (size_t slot = 0; slot < program->length; slot++)
		program->results[slot] = -1;
}

static void program_release(struct trial *trial)
{
	struct program *program = trial->state;

	free(program->calls);
	free(program->results);
	free(program->sources);
	free(program);
}

static void sys_batch_run(struct trial *trial)
{
	const struct program *program = trial->state;

	syscall(__NR_batch, program->results, program->calls, program->length, 0, 0);
}

static void sys_batch_stat_listing(void *context, const struct listing *listing)
{
	list_calls(((struct trial *)context)->state, listing);
	sys_batch_run(context);
}

const struct contender contender_sys_batch = {
	.name = "sys_batch",
	.prepare = program_prepare,
	.run = sys_batch_run,
	.stat_listing = sys_batch_stat_listing,
	.collect = program_collect,
	.release = program_release,
};

static void compat_run(struct trial *trial)
{
	const struct program *program = trial->state;

	batch(program->results, program->calls, program->length, 0, 0);
}

static void compat_stat_listing(void *context, const struct listing *listing)
{
	list_calls(((struct trial *)context)->state, listing);
	compat_run(context);
}

const struct contender contender_compat = {
	.name = "compat",
	.prepare = program_prepare,
	.run = compat_run,
	.stat_listing = compat_stat_listing,
	.collect = program_collect,
	.release = program_release,
};
