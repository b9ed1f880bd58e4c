// SPDX-License-Identifier: MIT
/* Reading what the latest run left. */

#include "batch.h"

int64_t batchdev_get_result(const struct batchdev_batch *batch, int op)
{
	return (uint32_t)op < batch->result_count ? batch->results[op].value : BATCHDEV_NOT_RUN;
}

int batchdev_get_status(const struct batchdev_batch *batch, int op)
{
	if ((uint32_t)op >= batch->result_count)
		return BATCHDEV_STATUS_NOT_RUN;
	return (int)batch->results[op].status;
}

const struct batchdev_result *batchdev_get_results(const struct batchdev_batch *batch)
{
	return batch->result_count == batch->count ? batch->results : NULL;
}

int batchdev_first_failure(const struct batchdev_batch *batch)
{
	for (uint32_t op = 0; op < batch->result_count; op++) {
		if (batch->results[op].status == BATCHDEV_STATUS_FAILED &&
		    !(batch->ops[op].flags & BATCHDEV_OP_MAY_FAIL))
			return (int)op;
	}
	return -ENOENT;
}
