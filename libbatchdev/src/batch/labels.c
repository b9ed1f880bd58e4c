// SPDX-License-Identifier: MIT

#include "labels.h"

#include <errno.h>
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

struct bd_labels *bd_labels_new(void)
{
	return calloc(1, sizeof(struct bd_labels));
}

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
	return label > 0 && (size_t)label <= labels->place_count;
}

int bd_labels_add(struct bd_labels *labels)
{
	uint32_t *places = with_room(labels->places, labels->place_count, &labels->place_capacity,
				     sizeof(*places));

	if (!places)
		return -ENOMEM;
	labels->places = places;
	places[labels->place_count++] = UNPLACED;
	return (int)labels->place_count;
}

int bd_labels_place(struct bd_labels *labels, int label, uint32_t next_op)
{
	if (!is_own_label(labels, label) || labels->places[label - 1] != UNPLACED)
		return -EINVAL;
	labels->places[label - 1] = next_op;
	return 0;
}

int bd_labels_add_jump(struct bd_labels *labels, uint32_t op, unsigned int outcomes, int label)
{
	if (!outcomes || (outcomes & ~ANY_OUTCOME))
		return -EINVAL;
	if (label != BATCHDEV_END &&
	    (!is_own_label(labels, label) || labels->places[label - 1] <= op))
		return -EINVAL;

	struct jump *jumps = with_room(labels->jumps, labels->jump_count, &labels->jump_capacity,
				       sizeof(*jumps));

	if (!jumps)
		return -ENOMEM;
	labels->jumps = jumps;
	jumps[labels->jump_count++] = (struct jump){ op, outcomes, label };
	return 0;
}

int bd_labels_resolve(const struct bd_labels *labels, struct batchdev_op *ops, uint32_t count)
{
	for (size_t i = 0; i < labels->jump_count; i++) {
		const struct jump *jump = &labels->jumps[i];
		const uint32_t target =
			jump->label == BATCHDEV_END ? count : labels->places[jump->label - 1];

		if (target == UNPLACED)
			return -EINVAL;
		for (unsigned int outcome = 0; outcome <= BATCHDEV_JUMP_POSITIVE; outcome++) {
			if (jump->outcomes & (1U << outcome))
				ops[jump->op].skip[outcome] = target - jump->op - 1;
		}
	}
	return 0;
}
