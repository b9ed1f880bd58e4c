// SPDX-License-Identifier: MIT
/*
 * Submitting by ring. A batch keeps its own ops and results, which outlive fork,
 * and a ring holds a window on them. A batch that fits stays there between runs.
 */

#include "copy.h"
#include "pool.h"
#include "run.h"

#define SMALLEST_WINDOW 64
#define LARGEST_WINDOW 4096

/* A reference to before the window becomes its value, or points at result 0, which never ran. */
static void cut_references(struct batchdev_op *op, uint32_t place,
			   const struct batchdev_result *own_result)
{
	for (unsigned int position = 0; position < BATCHDEV_MAX_ARGS; position++) {
		const unsigned int bit = 1U << position;

		if (!(op->references & bit) || op->args[position] < place)
			continue;

		const struct batchdev_result *source = own_result - op->args[position];

		if (bd_is_usable(source, op->flags)) {
			op->args[position] = source->value;
			op->references &= ~bit;
		} else {
			op->args[position] = place;
		}
	}
}

static __attribute__((noinline)) void
load_window(struct bd_mapping *mapping, const struct batchdev_batch *batch, uint32_t cursor)
{
	const uint32_t base = batch->count <= mapping->capacity ? 0 : cursor;
	const uint32_t left = batch->count - base;
	const uint32_t length = left < mapping->capacity ? left : mapping->capacity;

	bd_copy_ops(mapping->ops + 1, batch->ops + base, length);
	for (uint32_t place = 1; base && place <= length; place++) {
		if (mapping->ops[place].references)
			cut_references(&mapping->ops[place], place,
				       &batch->results[base + place - 1]);
	}
	mapping->stamp = batch->stamp;
	mapping->base = base;
	mapping->length = length;
	__atomic_store_n(&mapping->owner, batch, __ATOMIC_RELAXED);
}

/* See that the window holds the op at the cursor, and the results before it. */
static void fill(struct bd_run *run, struct bd_mapping *mapping)
{
	const struct batchdev_batch *batch = run->batch;
	const uint32_t cursor = run->machine.progress.cursor;
	const bool same_run = run->mapping == mapping;

	/* A window that does not start at op 0 has the values of one run cut into it. */
	if (mapping->stamp != batch->stamp || cursor - mapping->base >= mapping->length ||
	    (mapping->base && !same_run)) {
		load_window(mapping, batch, cursor);
		run->synced = mapping->base;
	} else if (!same_run) {
		run->synced = 0;
	}
	run->mapping = mapping;
	if (run->synced < cursor)
		bd_copy_results(mapping->results + 1 + (run->synced - mapping->base),
				batch->results + run->synced, cursor - run->synced);
}

/* The ring in which the batch ran last, if that is free and still serves. */
static struct bd_mapping *take_own_ring(const struct batchdev_batch *batch, bd_device device)
{
	if (!batch->ring_hint)
		return NULL;

	struct bd_mapping *mapping = &bd_process->mappings[batch->ring_hint - 1];

	if (!bd_pool_try_take(mapping))
		return NULL;
	if (mapping->device == device &&
	    (mapping->capacity >= batch->count || mapping->capacity >= LARGEST_WINDOW))
		return mapping;
	bd_pool_return(mapping);
	bd_pool_disown(batch->ring_hint, batch);
	return NULL;
}

long bd_step_ring(struct bd_run *run, bd_device device)
{
	struct batchdev_batch *batch = run->batch;
	struct batchdev_progress *progress = &run->machine.progress;
	const uint32_t start = progress->cursor;
	struct bd_mapping *mapping = take_own_ring(batch, device);

	if (!mapping) {
		const uint32_t window = bd_pool_size(batch->count, SMALLEST_WINDOW, LARGEST_WINDOW);
		const int error = bd_pool_take(&mapping, device, 1, window, &batch->ring_hint);

		if (error)
			return error;
	}
	fill(run, mapping);

	/* An entry that stopped early is still at the head, and is simply replaced. */
	const uint32_t head = *mapping->sq_head;
	const uint32_t place = start - mapping->base + 1;
	struct batchdev_submission *entry = &mapping->sq[head & mapping->mask];

	bd_mapping_describe(mapping, entry, 0, 1 + mapping->length);
	entry->progress = (struct batchdev_progress){ .cursor = place,
						      .skip = progress->skip,
						      .calls = progress->calls };
	*mapping->cq_head = *mapping->cq_tail;
	__atomic_store_n(mapping->sq_tail, head + 1, __ATOMIC_RELEASE);
	run->crossings++;

	const long result = bd_mapping_doorbell(mapping, 0);
	const uint32_t advance = entry->progress.cursor - place;

	*progress = entry->progress;
	progress->cursor = start + advance;
	run->synced = start + advance;
	bd_copy_results(batch->results + start, mapping->results + place, advance);
	bd_pool_return(mapping);
	return result;
}
