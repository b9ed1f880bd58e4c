// SPDX-License-Identifier: MIT
/* Adding labels and jumps to a batch. */

#include "batch.h"
#include "labels.h"

static struct bd_labels *labels_of(struct batchdev_batch *batch)
{
	if (!batch->labels)
		batch->labels = bd_labels_new();
	return batch->labels;
}

int batchdev_label(struct batchdev_batch *batch)
{
	const int label = labels_of(batch) ? bd_labels_add(batch->labels) : -ENOMEM;

	return label < 0 ? bd_batch_fail(batch, label) : label;
}

int batchdev_place(struct batchdev_batch *batch, int label)
{
	if (!batch->labels || bd_labels_place(batch->labels, label, batch->count))
		return bd_batch_fail(batch, -EINVAL);
	return 0;
}

int batchdev_jump(struct batchdev_batch *batch, int op, unsigned int outcomes, int label)
{
	if (!bd_batch_has_op(batch, op))
		return bd_batch_fail(batch, -EINVAL);

	const int error =
		labels_of(batch) ? bd_labels_add_jump(batch->labels, op, outcomes, label) : -ENOMEM;

	if (error)
		return bd_batch_fail(batch, error);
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
