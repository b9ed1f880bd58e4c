// SPDX-License-Identifier: MIT
/* The one loop that submits a batch and resumes it, whatever stopped it. */

#include "run.h"

#include "device/device.h"
#include "emulator.h"
#include "window.h"

static void emulate(struct bd_run *run, uint32_t limit)
{
	struct bd_machine *machine = &run->machine;
	const uint32_t calls = machine->progress.calls;

	bd_emulate(machine, bd_machine_end(machine, limit), run->options->interrupt);
	run->crossings += machine->progress.calls - calls;
}

static void fall_back(struct bd_run *run, enum batchdev_reason reason)
{
	run->backend = BATCHDEV_BACKEND_EMULATOR;
	run->reason = reason;
	run->machine.progress.state = BATCHDEV_STATE_PAUSED;
}

/* Once an op has run, the batch is finished by any means: a result must not be lost. */
static long give_up_driver(struct bd_run *run, enum batchdev_reason reason, long error)
{
	if (run->backend != BATCHDEV_BACKEND_AUTO && !run->machine.progress.cursor &&
	    reason != BATCHDEV_REASON_SECCOMP) {
		run->reason = reason;
		return error < 0 ? error : -EPROTO;
	}
	fall_back(run, reason);
	return 0;
}

/* The state stays BATCHDEV_STATE_NEW if the run must fail, with what this returns. */
static long enter_driver(struct bd_run *run)
{
	for (;;) {
		const bd_device device = bd_device_current();
		long result;

		run->machine.progress.state = BATCHDEV_STATE_NEW;
		if (!device) {
			result = bd_device_open(run->backend != BATCHDEV_BACKEND_AUTO);
			if (result)
				return give_up_driver(run, bd_reason_of_open_error((int)result),
						      result);
			continue;
		}
		result = run->backend == BATCHDEV_BACKEND_WRITE ? bd_step_write(run, device)
								: bd_step_ring(run, device);
		if (run->machine.progress.state != BATCHDEV_STATE_NEW)
			return result;
		if (!bd_device_was_lost(device))
			return give_up_driver(run, bd_reason_of_refusal(), result);
	}
}

/* The op at the cursor was cut short, and what the submit gave may be its result. */
static void settle_interrupted(struct bd_machine *machine, long submitted)
{
	if (submitted == -EINTR) {
		if (!(machine->ops[machine->progress.cursor].flags & BATCHDEV_OP_RETRY))
			bd_emulator_supply(machine, submitted);
	} else if (machine->progress.state == BATCHDEV_STATE_RESTART_BLOCK) {
		bd_emulator_supply(machine, submitted);
	}
	machine->progress.state = BATCHDEV_STATE_SIGNALLED;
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
		settle_interrupted(&run->machine, submitted);
		return 0;
	case BATCHDEV_STATE_HANDED_BACK:
		emulate(run, 1);
		return 0;
	case BATCHDEV_STATE_DECLINED:
		fall_back(run, bd_reason_of_gate(progress->gate));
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
	const bool interrupted = options->interrupt && *options->interrupt;
	const bool signalled = interrupted || progress->state == BATCHDEV_STATE_SIGNALLED;

	if (!options->check || (!signalled && !progress->cursor))
		return interrupted;
	if (interrupted)
		*options->interrupt = 0;
	return options->check(options->context, signalled);
}

static int abandon(struct bd_run *run)
{
	const uint32_t calls = run->machine.progress.calls;

	bd_abandon(run->batch, &run->machine);
	run->crossings += run->machine.progress.calls - calls;
	return -ECANCELED;
}

static int resume(struct bd_run *run, long submitted)
{
	struct batchdev_progress *progress = &run->machine.progress;

	for (;;) {
		int error = handle_stop(run, submitted);

		if (error || progress->cursor == run->machine.count)
			return error;
		if (should_abandon(run))
			return abandon(run);

		/* Passing over ops makes no call, so it needs no crossing. */
		if (progress->skip)
			emulate(run, progress->skip);
		else if (run->backend == BATCHDEV_BACKEND_EMULATOR)
			emulate(run, BD_OPS_PER_SUBMIT);
		else
			submitted = enter_driver(run);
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
	const int error = resume(run, submitted);

	add_to_report(run->options->report, run->machine.progress.calls, run->crossings,
		      run->backend, run->reason);
	return error;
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
	if (backend == BATCHDEV_BACKEND_EMULATOR)
		run->reason = BATCHDEV_REASON_CHOSEN;
	else if (backend == BATCHDEV_BACKEND_AUTO && batch->count < BD_BREAK_EVEN)
		fall_back(run, BATCHDEV_REASON_SMALL_BATCH);
}

/* From the first op, or from where a submit of the whole batch in this ring stopped. */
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
	}

	const int error = bd_run_resume(&run, submitted);

	batch->result_count = run.machine.progress.cursor;
	batch->busy = false;
	return error;
}

static bool starts_on_ring(const struct batchdev_batch *batch,
			   const struct batchdev_options *options, enum batchdev_backend backend)
{
	return (backend == BATCHDEV_BACKEND_RING ||
		(backend == BATCHDEV_BACKEND_AUTO && batch->count >= BD_BREAK_EVEN)) &&
	       !(options->interrupt && *options->interrupt);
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
	bd_copy_results(batch->results, mapping->results + 1, batch->count);
	bd_pool_return(mapping);
	batch->result_count = batch->count;
	batch->busy = false;
	return 0;
}

int batchdev_run(struct batchdev_batch *batch, const struct batchdev_options *options)
{
	static const struct batchdev_options defaults;

	if (!options)
		options = &defaults;
	if (options->reserved[0] | options->reserved[1] | options->reserved[2])
		return -EINVAL;
	if (batch->busy)
		return -EBUSY;

	const int backend = bd_backend_resolve(options->backend);
	const int error = backend < 0 ? backend : batch->stamp ? 0 : bd_batch_prepare(batch);

	if (error)
		return error;
	batch->busy = true;
	batch->result_count = 0;
	return start(batch, options, backend);
}
