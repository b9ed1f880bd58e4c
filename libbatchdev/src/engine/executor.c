// SPDX-License-Identifier: MIT

#include "executor.h"

#include "progress.h"

void bd_executor_obey(struct bd_executor *executor, const struct batchdev_options *options)
{
	executor->options = options ? *options : (struct batchdev_options){ 0 };
	executor->options.threads = 1;
}

int bd_executor_open(struct bd_executor *executor, size_t ops)
{
	executor->batch = batchdev_new();
	return executor->batch && bd_batch_grow(executor->batch, ops) >= 0 ? 0 : -ENOMEM;
}

void bd_executor_close(struct bd_executor *executor)
{
	batchdev_free(executor->batch);
	executor->batch = NULL;
}

bool bd_executor_is_abandoned(struct bd_executor *executor, bool signalled)
{
	const struct batchdev_options *options = &executor->options;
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
static bool stops_before_run(struct bd_executor *executor)
{
	executor->ops_unchecked += executor->batch->count;
	if (executor->ops_unchecked < executor->ops_per_check)
		return false;
	executor->ops_unchecked = 0;
	return bd_executor_is_abandoned(executor, false);
}

int bd_executor_run(struct bd_executor *executor)
{
	struct batchdev_batch *batch = executor->batch;

	batch->result_count = 0;

	const int error =
		stops_before_run(executor) ? -ECANCELED : batchdev_run(batch, &executor->options);

	for (uint32_t op = batch->result_count; op < batch->count; op++)
		batch->results[op] =
			(struct batchdev_result){ BATCHDEV_NOT_RUN, BATCHDEV_STATUS_NOT_RUN };
	return error;
}

int64_t bd_executor_call(struct bd_executor *executor, struct batchdev_op op, int *error)
{
	if (*error)
		return -ECANCELED;
	batchdev_clear(executor->batch);
	bd_executor_add(executor, op);
	*error = bd_executor_run(executor);
	return *error ? -ECANCELED : executor->batch->results[0].value;
}
