// SPDX-License-Identifier: MIT
/*
 * Rereading files. A held file takes one read, from its start. The read job does the loose
 * ones, and any held one that failed, so an error is always the one that read_many gives.
 */

#include <fcntl.h>

#include "engine/engine.h"
#include "read.h"
#include "sampler_set.h"

#define MOST_ROWS 1024

static inline bool prep(struct bd_chunk *chunk, size_t row)
{
	const struct bd_held *held = (struct bd_held *)chunk->context + chunk->first + row;

	bd_executor_add(chunk->executor,
			BD_CALL(pread64, held->fd, (uintptr_t)held->slot, BD_SLOT_SIZE, 0));
	return true;
}

static inline enum bd_outcome complete(struct bd_chunk *chunk, size_t row)
{
	struct bd_held *held = (struct bd_held *)chunk->context + chunk->first + row;

	held->size = (int)chunk->executor->batch->results[row].value;
	return BD_DONE;
}

BD_JOB_ROWS(run_rows, prep, complete)

static int read_held(struct batchdev_sampler *set, const struct batchdev_options *options)
{
	const struct bd_job job = { .run_rows = run_rows,
				    .most_rows = MOST_ROWS,
				    .ops_per_row = 1,
				    .count = set->held_count,
				    .context = set->held };
	const int error = bd_engine_run(&job, options);

	if (!error)
		bd_sampler_set_drop_failures(set);
	return error;
}

/* Puts the held files, which have been read, in their places among the loose ones. */
struct merge {
	const struct batchdev_sampler *set;
	const struct bd_sink *sink;
	size_t index;
	size_t next_held;
};

/* Deliver the held files that come before the next loose one. */
static int deliver_held(struct merge *merge)
{
	int error = 0;

	for (; !error && merge->next_held < merge->set->held_count; merge->next_held++) {
		const struct bd_held *held = &merge->set->held[merge->next_held];

		if (held->index != merge->index)
			break;
		error = merge->sink->receive(merge->sink->context, merge->index++, held->slot,
					     held->size);
	}
	return error;
}

static int deliver_loose(void *context, size_t loose_index, const void *data, ssize_t size)
{
	struct merge *merge = context;
	const int error = merge->sink->receive(merge->sink->context, merge->index++, data, size);

	(void)loose_index;
	return error ? error : deliver_held(merge);
}

static void *reserve_loose(void *context, size_t size)
{
	const struct bd_sink *sink = ((struct merge *)context)->sink;

	return sink->reserve ? sink->reserve(sink->context, size) : NULL;
}

static int sample(struct batchdev_sampler *set, const struct bd_sink *sink,
		  const struct batchdev_options *options)
{
	struct merge merge = { .set = set, .sink = sink };
	const struct bd_sink loose_sink = { deliver_loose, reserve_loose, &merge };
	int error = bd_sampler_set_refresh(set, options);

	if (!error)
		error = read_held(set, options);
	if (!error)
		error = deliver_held(&merge);
	if (!error)
		error = bd_read_files(AT_FDCWD, set->loose, set->loose_count, BATCHDEV_ANY_SIZE,
				      &loose_sink, options);
	return error;
}

int bd_sampler_sample(struct batchdev_sampler *sampler, const struct bd_sink *sink,
		      const struct batchdev_options *options)
{
	return bd_sampler_claim(sampler)
		       ? bd_sampler_release(sampler, sample(sampler, sink, options))
		       : -EBUSY;
}

int batchdev_sampler_sample(struct batchdev_sampler *sampler, batchdev_receiver *receive,
			    void *context, const struct batchdev_options *options)
{
	const struct bd_sink sink = { .receive = receive, .context = context };

	return sampler && receive ? bd_sampler_sample(sampler, &sink, options) : -EINVAL;
}
