// SPDX-License-Identifier: MIT
/* Labels and jumps, kept aside until a run turns them into skips. */

#include "labels.h"

#include <limits.h>
#include <stdlib.h>

#define UNPLACED UINT32_MAX
#define ANY_OUTCOME (BATCHDEV_ON_FAILED | BATCHDEV_ON_ZERO | BATCHDEV_ON_POSITIVE)

struct jump {
	uint32_t op;
	uint32_t outcomes;
	int label;
};

struct bd_labels {
	/* The op that each label stands before. Label n is at n - 1, as BATCHDEV_END is 0. */
	uint32_t *places;
	size_t place_count;
	size_t place_capacity;
	struct jump *jumps;
	size_t jump_count;
	size_t jump_capacity;
};

void bd_labels_free(struct bd_labels *labels)
{
	if (!labels)
		return;
	free(labels->places);
	free(labels->jumps);
	free(labels);
}

void bd_labels_clear(struct bd_labels *labels)
{
	if (!labels)
		return;
	labels->place_count = 0;
	labels->jump_count = 0;
}

static struct bd_labels *labels_of(struct batchdev_batch *batch)
{
	if (!batch->labels)
		batch->labels = calloc(1, sizeof(*batch->labels));
	return batch->labels;
}

/* The array, with room for one more item; or NULL, and it is unchanged. */
static void *with_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
	if (count < *capacity)
		return items;
	items = count < INT_MAX ? reallocarray(items, 2 * count + 8, item_size) : NULL;
	if (items)
		*capacity = 2 * count + 8;
	return items;
}

static bool is_own_label(const struct bd_labels *labels, int label)
{
	return labels && label > 0 && (size_t)label <= labels->place_count;
}

int batchdev_label(struct batchdev_batch *batch)
{
	struct bd_labels *labels = labels_of(batch);
	uint32_t *places = NULL;

	if (labels)
		places = with_room(labels->places, labels->place_count, &labels->place_capacity,
				   sizeof(*places));
	if (!places)
		return bd_batch_fail(batch, -ENOMEM);
	labels->places = places;
	places[labels->place_count++] = UNPLACED;
	return (int)labels->place_count;
}

int batchdev_place(struct batchdev_batch *batch, int label)
{
	if (!is_own_label(batch->labels, label) || batch->labels->places[label - 1] != UNPLACED)
		return bd_batch_fail(batch, -EINVAL);
	batch->labels->places[label - 1] = batch->count;
	return 0;
}

int batchdev_jump(struct batchdev_batch *batch, int op, unsigned int outcomes, int label)
{
	struct bd_labels *labels = labels_of(batch);

	if (!labels)
		return bd_batch_fail(batch, -ENOMEM);
	if (!bd_batch_has_op(batch, op) || !outcomes || (outcomes & ~ANY_OUTCOME))
		return bd_batch_fail(batch, -EINVAL);
	if (label != BATCHDEV_END &&
	    (!is_own_label(labels, label) || labels->places[label - 1] <= (uint32_t)op))
		return bd_batch_fail(batch, -EINVAL);

	struct jump *jumps = with_room(labels->jumps, labels->jump_count, &labels->jump_capacity,
				       sizeof(*jumps));

	if (!jumps)
		return bd_batch_fail(batch, -ENOMEM);
	labels->jumps = jumps;
	jumps[labels->jump_count++] = (struct jump){ op, outcomes, label };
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

int bd_labels_resolve(struct batchdev_batch *batch)
{
	const struct bd_labels *labels = batch->labels;

	for (size_t i = 0; i < labels->jump_count; i++) {
		const struct jump *jump = &labels->jumps[i];
		const uint32_t target = jump->label == BATCHDEV_END
						? batch->count
						: labels->places[jump->label - 1];

		if (target == UNPLACED)
			return -EINVAL;
		for (unsigned int outcome = 0; outcome <= BATCHDEV_JUMP_POSITIVE; outcome++) {
			if (jump->outcomes & (1U << outcome))
				batch->ops[jump->op].skip[outcome] = target - jump->op - 1;
		}
	}
	return 0;
}
