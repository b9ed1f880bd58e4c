// SPDX-License-Identifier: MIT

#include "job.h"

bool bd_job_has_paths(const char *const *paths, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!paths || !paths[i])
			return false;
	}
	return true;
}

struct batchdev_batch *bd_job_new_batch(size_t ops)
{
	struct batchdev_batch *batch = batchdev_new();

	if (batch && bd_batch_grow(batch, ops) < 0) {
		batchdev_free(batch);
		return NULL;
	}
	return batch;
}

int bd_job_run(struct batchdev_batch *batch, const struct batchdev_options *options)
{
	/* A chunk is too short for batchdev_run() to call check by itself. */
	const bool cancelled = options && options->check && options->check(options->context, false);

	batch->result_count = 0;

	const int error = cancelled ? -ECANCELED : batchdev_run(batch, options);

	for (uint32_t op = batch->result_count; op < batch->count; op++)
		batch->results[op] =
			(struct batchdev_result){ BATCHDEV_NOT_RUN, BATCHDEV_STATUS_NOT_RUN };
	return error;
}

int bd_job_run_one(struct batchdev_batch *batch, struct batchdev_op op, int64_t *result,
		   const struct batchdev_options *options)
{
	batchdev_clear(batch);
	bd_job_add(batch, op);

	const int error = bd_job_run(batch, options);

	*result = batch->results[0].value;
	return error;
}
