// SPDX-License-Identifier: MIT

#include "backend_ring.h"

#include "driver.h"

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

void bd_window_load(struct bd_mapping *mapping, const struct batchdev_batch *batch, uint32_t cursor)
{
	const uint32_t base = batch->count <= mapping->capacity ? 0 : cursor;
	const uint32_t left = batch->count - base;
	const uint32_t length = left < mapping->capacity ? left : mapping->capacity;

	bd_transfer_ops(mapping->ops + 1, batch->ops + base, length);
	for (uint32_t place = 1; base && place <= length; place++) {
		if (mapping->ops[place].references)
			cut_references(&mapping->ops[place], place,
				       &batch->results[base + place - 1]);
	}
	bd_mapping_describe(mapping, mapping->sq, 0, 1 + length);
	*mapping->sq_tail = 1;
	*mapping->cq_head = 0;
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
		bd_window_load(mapping, batch, cursor);
		run->synced = mapping->base;
	} else if (!same_run) {
		run->synced = 0;
	}
	if (run->synced < cursor)
		bd_transfer_results(mapping->results + 1 + (run->synced - mapping->base),
				    batch->results + run->synced, cursor - run->synced);
}

static int take_mapping(struct bd_mapping **mapping, struct batchdev_batch *batch, bd_device device)
{
	const uint32_t window = bd_pool_size(batch->count, SMALLEST_WINDOW, LARGEST_WINDOW);

	*mapping = bd_window_take_own(batch);
	if (*mapping) {
		if ((*mapping)->device == device && (*mapping)->capacity >= window)
			return 0;
		bd_pool_return(*mapping);
	}
	bd_pool_disown(batch->mapping_hint, batch);

	const int error = bd_pool_take(mapping, device, 1, window);

	batch->mapping_hint = error ? NULL : *mapping;
	return error;
}

void bd_window_collect(struct bd_run *run, struct bd_mapping *mapping)
{
	struct batchdev_progress *progress = &run->machine.progress;
	const uint32_t start = progress->cursor;

	*progress = mapping->sq->progress;
	progress->cursor += mapping->base - 1;
	bd_transfer_results(run->batch->results + start,
			    mapping->results + 1 + (start - mapping->base),
			    progress->cursor - start);
	run->mapping = mapping;
	run->synced = progress->cursor;
	run->crossings++;
	bd_pool_return(mapping);
}

static inline long submit(struct bd_run *run, bd_device device)
{
	struct batchdev_progress from = run->machine.progress;
	struct bd_mapping *mapping;
	const int error = take_mapping(&mapping, run->batch, device);

	if (error)
		return error;
	fill(run, mapping);
	if (bd_driver_is_called_off(run)) {
		/* The window may be another now than the one that has this run's results. */
		run->mapping = NULL;
		bd_pool_return(mapping);
		return 0;
	}
	from.cursor -= mapping->base - 1;

	const long result = bd_window_submit(mapping, from);

	bd_window_collect(run, mapping);
	return result;
}

long bd_step_ring(struct bd_run *run)
{
	return bd_driver_step(run, submit);
}
