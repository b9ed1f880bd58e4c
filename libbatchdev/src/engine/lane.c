// SPDX-License-Identifier: MIT

#include "lane.h"

#include "progress.h"

void bd_lane_obey(struct bd_lane *lane, const struct batchdev_options *options)
{
	lane->options = options ? *options : (struct batchdev_options){ 0 };
	lane->options.threads = 1;
}

int bd_lane_open(struct bd_lane *lane, size_t ops)
{
	lane->batch = batchdev_new();
	return lane->batch && bd_batch_grow(lane->batch, ops) >= 0 ? 0 : -ENOMEM;
}

void bd_lane_close(struct bd_lane *lane)
{
	batchdev_free(lane->batch);
	lane->batch = NULL;
}

bool bd_lane_is_abandoned(struct bd_lane *lane, bool signalled)
{
	const struct batchdev_options *options = &lane->options;
	const bool interrupted = bd_is_interrupted(options);

	if (bd_progress_stops(options->progress))
		return true;
	if (!options->check)
		return interrupted;
	if (interrupted)
		*options->interrupt = 0;
	return options->check(options->context, signalled || interrupted);
}

/* A chunk is too short for batchdev_run() to call check by itself. */
static bool stops_before_run(struct bd_lane *lane)
{
	lane->ops_unchecked += lane->batch->count;
	if (lane->ops_unchecked < lane->ops_per_check)
		return false;
	lane->ops_unchecked = 0;
	return bd_lane_is_abandoned(lane, false);
}

int bd_lane_run(struct bd_lane *lane)
{
	struct batchdev_batch *batch = lane->batch;

	batch->result_count = 0;

	const int error = stops_before_run(lane) ? -ECANCELED : batchdev_run(batch, &lane->options);

	for (uint32_t op = batch->result_count; op < batch->count; op++)
		batch->results[op] =
			(struct batchdev_result){ BATCHDEV_NOT_RUN, BATCHDEV_STATUS_NOT_RUN };
	return error;
}

int bd_lane_call(struct bd_lane *lane, struct batchdev_op op, int64_t *result)
{
	batchdev_clear(lane->batch);
	bd_lane_add(lane, op);

	const int error = bd_lane_run(lane);

	*result = lane->batch->results[0].value;
	return error;
}
