/* SPDX-License-Identifier: MIT */
/* The one loop that runs jobs on lists of items. job.h says how to describe one. */
#ifndef BD_ENGINE_H
#define BD_ENGINE_H

#include <limits.h>

#include "range.h"

struct bd_engine {
	struct bd_thread_group group;
	struct bd_queue queue;
	const struct bd_job *job;
	size_t most_rows;
	/* More inputs may come, and the caller does no work but pulls the results. */
	bool is_stream;
	bool stops_at_failure;
	int failed;
	/* Under the thread group's lock. */
	struct bd_range next;
	uint64_t directories_in_use;
	struct bd_chunk *chunks;
};

/*
 * Returns the first chunk->error, or 0, even if an item's failure stopped the job. A NULL path or
 * an unknown flag is -EINVAL, before any item is tried.
 */
int bd_engine_run(const struct bd_job *job, const struct batchdev_options *options);

/*
 * Make a zeroed engine a stream. It is of use only if its thread group then has threads. End it
 * through its thread group and queue. An input may be freed once it has a next, and the caller has
 * had all its results.
 */
void bd_stream_start(struct bd_engine *engine, const struct bd_job *job, struct bd_input *first,
		     const struct batchdev_options *options);
void bd_stream_add(struct bd_engine *engine, struct bd_input *last, struct bd_input *input);

/*
 * With the lock: the item that is due, if it is whole but its thread is held up by a later one,
 * or else NULL. Copy it before letting the lock go, and call bd_queue_skip().
 */
const void *bd_stream_peek(const struct bd_engine *engine, ssize_t *size);

/*
 * For a row whose open failed, and that holds no descriptor. If the error is -EMFILE, it
 * gives up cached descriptors or waits for other threads. True if the row is now BD_UNFINISHED.
 */
bool bd_await_descriptor(struct bd_chunk *chunk, size_t row, int64_t error);

/*
 * /proc/thread-self must mean the caller, by whatever path it is reached. So another thread leaves
 * an item to the caller if its path may lead there, and it turns out to be in a procfs.
 */
#define BD_PROC_BLOCK_SIZE 1024
bool bd_may_name_thread(const struct bd_chunk *chunk, size_t row);
/* In place of the row's result. A stream's caller pulls it as a size of BD_LEFT_TO_CALLER. */
void bd_leave_to_caller(struct bd_chunk *chunk, size_t row);
#define BD_LEFT_TO_CALLER (-SSIZE_MAX)

/* Begin a row with this. It adds at most one op, which ends the batch if another thread failed. */
static inline void bd_add_stop_check(struct bd_chunk *chunk)
{
	if (chunk->failed && !bd_worker_is_alone(chunk->worker))
		bd_executor_add(
			chunk->executor,
			(struct batchdev_op){
				.nr = BATCHDEV_NR_LOAD,
				.skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST,
				.args = { (uintptr_t)chunk->failed, sizeof(*chunk->failed) } });
}

/*
 * Give a row's data to the job's sink: directly in the caller's turn, or by the queue. Call it
 * once for each row that is done. size may be a negative errno.
 */
static inline void bd_deliver(struct bd_chunk *chunk, size_t row, const void *data, ssize_t size)
{
	const struct bd_sink *sink = chunk->job->sink;

	if (chunk->error)
		return;
	if (size < 0)
		data = NULL;
	if (chunk->delivers_directly)
		chunk->error = sink->receive(sink->context, chunk->first + row, data, size);
	else
		chunk->error = bd_writer_add(&chunk->writer, data, size);
}

static inline bool bd_is_callers_turn(const struct bd_chunk *chunk)
{
	return bd_worker_is_caller(chunk->worker) && chunk->writer.queue->due == chunk->first;
}

/* Before a chunk is completed. */
void bd_delivery_begin(struct bd_chunk *chunk);

/* Defines a job's run_rows, with prep and complete inlined: they are its hot loops. */
#define BD_JOB_ROWS(name, prep, complete)           \
	static void name(struct bd_chunk *chunk)    \
	{                                           \
		bd_run_rows(chunk, prep, complete); \
	}

static inline __attribute__((always_inline)) void
bd_run_rows(struct bd_chunk *chunk, bool (*prep)(struct bd_chunk *chunk, size_t row),
	    enum bd_outcome (*complete)(struct bd_chunk *chunk, size_t row))
{
	const size_t most = chunk->rows;
	enum bd_outcome outcome = BD_DONE;
	size_t rows = 0, row = 0;

	batchdev_clear(chunk->executor->batch);
	while (prep(chunk, rows++) && rows < most)
		continue;
	chunk->rows = rows;
	chunk->error = bd_executor_run(chunk->executor);
	bd_delivery_begin(chunk);
	while (row < rows && (outcome = complete(chunk, row)) == BD_DONE)
		row++;
	chunk->completed = row + (outcome == BD_DONE_LAST);
	chunk->outcome = outcome;
}

#endif
