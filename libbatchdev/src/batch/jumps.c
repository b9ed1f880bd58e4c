// SPDX-License-Identifier: MIT
/* A batch's labels and jumps, kept aside until a run turns them into skips. */

#include "base/array.h"
#include "batch.h"

#define UNPLACED UINT32_MAX
#define ANY_OUTCOME (BATCHDEV_ON_FAILED | BATCHDEV_ON_ZERO | BATCHDEV_ON_POSITIVE)

struct bd_jump {
	uint32_t op;
	uint32_t outcomes;
	int label;
};

static bool is_own_label(const struct batchdev_batch *batch, int label)
{
	return label > 0 && (size_t)label <= batch->label_count;
}

int batchdev_label(struct batchdev_batch *batch)
{
	if (!BD_ARRAY_FIT(batch->labels, batch->label_count, batch->label_capacity))
		return bd_batch_fail(batch, -ENOMEM);
	batch->labels[batch->label_count++] = UNPLACED;
	return (int)batch->label_count;
}

int batchdev_place(struct batchdev_batch *batch, int label)
{
	if (!is_own_label(batch, label) || batch->labels[label - 1] != UNPLACED)
		return bd_batch_fail(batch, -EINVAL);
	batch->labels[label - 1] = batch->count;
	return 0;
}

int batchdev_jump(struct batchdev_batch *batch, int op, unsigned int outcomes, int label)
{
	if (!bd_batch_has_op(batch, op) || !outcomes || (outcomes & ~ANY_OUTCOME))
		return bd_batch_fail(batch, -EINVAL);
	if (label != BATCHDEV_END &&
	    (!is_own_label(batch, label) || batch->labels[label - 1] <= (uint32_t)op))
		return bd_batch_fail(batch, -EINVAL);
	if (!BD_ARRAY_FIT(batch->jumps, batch->jump_count, batch->jump_capacity))
		return bd_batch_fail(batch, -ENOMEM);
	batch->jumps[batch->jump_count++] = (struct bd_jump){ op, outcomes, label };
	if (outcomes & BATCHDEV_ON_FAILED)
		batch->ops[op].flags |= BATCHDEV_OP_MAY_FAIL;
	batch->stamp = 0;
	return 0;
}

int batchdev_goto(struct batchdev_batch *batch, int label)
{
	int op = batchdev_add(batch, batchdev_int(0), batchdev_int(0));
	int error = op < 0 ? op : batchdev_jump(batch, op, BATCHDEV_ON_ZERO, label);

	return error ? error : op;
}

int bd_batch_prepare(struct batchdev_batch *batch)
{
	static uint64_t last_stamp;

	if (batch->stamp)
		return 0;
	if (batch->error)
		return batch->error;
	for (size_t i = 0; i < batch->jump_count; i++) {
		const struct bd_jump *jump = &batch->jumps[i];
		const uint32_t target =
			jump->label == BATCHDEV_END ? batch->count : batch->labels[jump->label - 1];

		if (target == UNPLACED)
			return -EINVAL;
		for (unsigned int outcome = 0; outcome <= BATCHDEV_JUMP_POSITIVE; outcome++) {
			if (jump->outcomes & (1U << outcome))
				batch->ops[jump->op].skip[outcome] = target - jump->op - 1;
		}
	}
	batch->stamp = __atomic_add_fetch(&last_stamp, 1, __ATOMIC_RELAXED);
	return 0;
}
