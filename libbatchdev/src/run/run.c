// SPDX-License-Identifier: MIT

#include "run.h"

#include "backend_emulator.h"
#include "backend_ring.h"
#include "backends.h"
#include "retry.h"

/* The op at the cursor was cut short, and what the submit gave may be its result. */
static void record_interrupted(struct bd_machine *machine, long submitted)
{
	if (submitted == -EINTR) {
		if (!(machine->ops[machine->progress.cursor].flags & BATCHDEV_OP_RETRY))
			bd_emulator_supply(machine, submitted);
	} else if (machine->progress.state == BATCHDEV_STATE_RESTART_BLOCK) {
		bd_emulator_supply(machine, submitted);
	}
	machine->progress.state = BATCHDEV_STATE_SIGNALLED;
}

/*
 * Make the call that the driver handed back. While it hands them back too often to gain,
 * as under a filter that looks at every call's arguments, make more of them each time.
 */
static void take_back(struct bd_run *run)
{
	const struct batchdev_progress *progress = &run->machine.progress;

	if (!run->handed_count || progress->cursor - run->handed_until >= BD_BREAK_EVEN)
		run->handed_count = 1;
	else if (run->handed_count < BD_OPS_PER_SUBMIT)
		run->handed_count *= 2;
	bd_emulator_advance(run, run->handed_count, run->options->interrupt);
	run->handed_until = progress->cursor;
}

/* Do the library's part after a stop. Returns 0 if the batch can go on, or is done. */
static int handle_stop(struct bd_run *run, long submitted)
{
	struct batchdev_progress *progress = &run->machine.progress;

	switch (progress->state) {
	case BATCHDEV_STATE_DONE:
	case BATCHDEV_STATE_PAUSED:
	case BATCHDEV_STATE_SIGNALLED:
		return 0;
	case BATCHDEV_STATE_INTERRUPTED:
	case BATCHDEV_STATE_RESTART_BLOCK:
		record_interrupted(&run->machine, submitted);
		return 0;
	case BATCHDEV_STATE_HANDED_BACK:
		take_back(run);
		return 0;
	case BATCHDEV_STATE_DECLINED:
		bd_run_fall_back(run, bd_reason_of_gate(progress->gate));
		return 0;
	case BATCHDEV_STATE_NEW:
		return (int)submitted;
	case BATCHDEV_STATE_INVALID:
		return -EINVAL;
	default:
		return -EFAULT;
	}
}

static bool should_abandon(const struct bd_run *run)
{
	const struct batchdev_options *options = run->options;
	const struct batchdev_progress *progress = &run->machine.progress;
	const bool interrupted = bd_is_interrupted(options);
	const bool signalled = interrupted || progress->state == BATCHDEV_STATE_SIGNALLED;

	if (!options->check || (!signalled && !progress->cursor))
		return interrupted;
	if (interrupted)
		*options->interrupt = 0;
	return options->check(options->context, signalled);
}

/* No flag of the ABI: it marks an op whose result has been released, only in here. */
#define RELEASED (1U << 7)

/* The op whose descriptor or mapping this one releases, or NULL. */
static struct batchdev_op *released_by(struct batchdev_op *op)
{
	if ((op->nr != SYS_close && op->nr != SYS_munmap) || !(op->references & 1))
		return NULL;
	return op - op->args[0];
}

static void run_or_pass_over(struct bd_run *run, uint32_t index)
{
	struct batchdev_progress *progress = &run->machine.progress;
	struct bd_retries retries = { 0 };

	while (index == progress->cursor) {
		bd_emulator_advance(run, 1, NULL);
		if (index == progress->cursor &&
		    bd_retry_judge(&retries, &run->machine) == BD_RETRY_FUTILE)
			bd_emulator_try_once(run);
	}
}

/*
 * Give the remaining ops their results, running only those that clean up.
 * No more jumps are taken, so the clean-up of every branch is reached. Closing a
 * descriptor once for each could close another thread's, so a second release of
 * the same result is passed over.
 */
static __attribute__((noinline)) void abandon(struct bd_run *run)
{
	struct batchdev_batch *batch = run->batch;
	struct batchdev_progress *progress = &run->machine.progress;

	run->machine.flags = BATCHDEV_SUBMIT_CLEANUP;
	for (uint32_t index = 0; index < batch->count; index++) {
		struct batchdev_op *source = released_by(&batch->ops[index]);

		if (index == progress->cursor && !progress->skip && source &&
		    (source->flags & RELEASED))
			progress->skip = 1;
		run_or_pass_over(run, index);
		if (source && batch->results[index].status != BATCHDEV_STATUS_NOT_RUN)
			source->flags |= RELEASED;
	}
	for (uint32_t index = 0; index < batch->count; index++)
		batch->ops[index].flags &= ~RELEASED;
}

static int resume(struct bd_run *run, long submitted)
{
	struct batchdev_progress *progress = &run->machine.progress;
	struct bd_retries retries = { 0 };

	for (;;) {
		const bool proves_signal = progress->state == BATCHDEV_STATE_INTERRUPTED ||
					   progress->state == BATCHDEV_STATE_RESTART_BLOCK;
		const int error = handle_stop(run, submitted);
		/* An EINTR with no restart code, even of a call handed back, may need no signal. */
		const bool may_spin = progress->state == BATCHDEV_STATE_SIGNALLED && !proves_signal;

		if (error || progress->cursor == run->machine.count)
			return error;
		if (should_abandon(run)) {
			abandon(run);
			return -ECANCELED;
		}

		const enum bd_retry_decision result =
			may_spin ? bd_retry_judge(&retries, &run->machine) : BD_RETRY_NOW;

		/* Passing over ops makes no call, so it needs no crossing. */
		if (progress->skip)
			bd_emulator_advance(run, progress->skip, run->options->interrupt);
		else if (result == BD_RETRY_FUTILE)
			bd_emulator_try_once(run);
		else if (result == BD_RETRY_NOW)
			submitted = bd_backends[run->backend].step(run);
		if (progress->cursor == run->machine.count)
			return 0;
	}
}

static void add_to_report(struct batchdev_report *report, uint32_t calls, uint64_t crossings,
			  enum batchdev_backend backend, enum batchdev_reason reason)
{
	if (!report)
		return;
	report->calls += calls;
	report->crossings += crossings;
	report->backend = backend == BATCHDEV_BACKEND_AUTO ? BATCHDEV_BACKEND_RING : backend;
	report->reason = reason;
}

int bd_run_resume(struct bd_run *run, long submitted)
{
	const bool is_done = run->machine.progress.state == BATCHDEV_STATE_DONE;
	const int error = is_done ? 0 : resume(run, submitted);

	add_to_report(run->options->report, run->machine.progress.calls, run->crossings,
		      run->backend, run->reason);
	return error;
}

static void fall_back_unless_driver_gains(struct bd_run *run)
{
	if (run->machine.count < BD_BREAK_EVEN) {
		bd_run_fall_back(run, BATCHDEV_REASON_SMALL_BATCH);
		return;
	}

	const int error = bd_device_lasting_error();

	if (error)
		bd_run_fall_back(run, bd_reason_of_open_error(error));
}

void bd_run_init(struct bd_run *run, struct batchdev_batch *batch,
		 const struct batchdev_options *options, enum batchdev_backend backend)
{
	run->machine = (struct bd_machine){ .ops = batch->ops,
					    .results = batch->results,
					    .count = batch->count,
					    .progress.state = BATCHDEV_STATE_PAUSED };
	run->batch = batch;
	run->options = options;
	run->backend = backend;
	run->reason = BATCHDEV_REASON_NONE;
	run->crossings = 0;
	run->mapping = NULL;
	run->synced = 0;
	run->handed_count = 0;
	if (backend == BATCHDEV_BACKEND_EMULATOR)
		run->reason = BATCHDEV_REASON_CHOSEN;
	else if (backend == BATCHDEV_BACKEND_AUTO)
		fall_back_unless_driver_gains(run);
}

/* From the first op, or from where a submit of the whole batch in this mapping stopped. */
static __attribute__((noinline, flatten)) int run_to_end(struct batchdev_batch *batch,
							 const struct batchdev_options *options,
							 enum batchdev_backend backend,
							 struct bd_mapping *mapping, long submitted)
{
	struct bd_run run;

	bd_run_init(&run, batch, options, backend);
	if (mapping) {
		bd_window_collect(&run, mapping);
		if (run.machine.progress.state == BATCHDEV_STATE_NEW)
			run.machine.progress.state = BATCHDEV_STATE_PAUSED;
	} else if (run.backend == BATCHDEV_BACKEND_EMULATOR) {
		/* Mostly this ends the batch, and a small one would feel the loop. */
		bd_step_emulator(&run);
	}

	const int error = bd_run_resume(&run, submitted);

	bd_batch_end(batch, run.machine.progress.cursor);
	return error;
}

static bool starts_on_ring(const struct batchdev_batch *batch,
			   const struct batchdev_options *options, enum batchdev_backend backend)
{
	return (backend == BATCHDEV_BACKEND_RING ||
		(backend == BATCHDEV_BACKEND_AUTO && batch->count >= BD_BREAK_EVEN)) &&
	       !bd_is_interrupted(options);
}

/* The fixed cost of a run decides how small a batch can gain, so it skips the loop if it can. */
static int start(struct batchdev_batch *batch, const struct batchdev_options *options,
		 enum batchdev_backend backend)
{
	struct bd_mapping *mapping =
		starts_on_ring(batch, options, backend) ? bd_window_take_whole(batch) : NULL;

	if (!mapping)
		return run_to_end(batch, options, backend, NULL, 0);

	const long submitted = bd_window_submit(mapping, (struct batchdev_progress){ .cursor = 1 });
	const struct batchdev_progress *progress = &mapping->sq->progress;

	if (progress->state != BATCHDEV_STATE_DONE)
		return run_to_end(batch, options, backend, mapping, submitted);
	add_to_report(options->report, progress->calls, 1, BATCHDEV_BACKEND_RING,
		      BATCHDEV_REASON_NONE);
	bd_transfer_results(batch->results, mapping->results + 1, batch->count);
	bd_pool_return(mapping);
	bd_batch_end(batch, batch->count);
	return 0;
}

int batchdev_run(struct batchdev_batch *batch, const struct batchdev_options *options)
{
	static const struct batchdev_options defaults;

	if (!options)
		options = &defaults;
	if (!bd_options_are_valid(options))
		return -EINVAL;
	if (bd_batch_is_busy(batch))
		return -EBUSY;

	const int backend = bd_backend_resolve(options->backend);
	const int error = backend < 0 ? backend : batch->stamp ? 0 : bd_batch_prepare(batch);

	if (error)
		return error;
	bd_batch_begin(batch);
	return start(batch, options, backend);
}
