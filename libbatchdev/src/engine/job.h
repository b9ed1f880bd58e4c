/* SPDX-License-Identifier: MIT */
/*
 * How a job on a list of items describes itself. The engine takes the items a chunk
 * at a time, each item a row of ops in one batch:
 *
 *   prep      adds the ops of a row, and returns false if the chunk should end there
 *   complete  reads their results, in order, until one returns other than BD_DONE
 *   finish    undoes and frees what a thread has in hand, however the job ends
 *
 * Rows are completed after chunk->error is set too, so that no result is lost and no
 * descriptor stays open. A row whose ops did not run is BD_UNFINISHED.
 */
#ifndef BD_ENGINE_JOB_H
#define BD_ENGINE_JOB_H

#include <batchdev/jobs.h>

#include "queue.h"
#include "shortage.h"
#include "dirfd_cache.h"

/* Where a job's data goes, in the order of its items and in the calling thread. */
struct bd_sink {
	batchdev_receiver *receive;
	/*
	 * Optional: room for an item that should have this size, good until the next
	 * receive, which is given this same address if the item fitted. May give NULL.
	 */
	void *(*reserve)(void *context, size_t size);
	void *context;
};

enum bd_outcome {
	BD_DONE,
	/* Done, but the batch ended here, so the rows after it are prepared again. */
	BD_DONE_LAST,
	/* The batch ended here, and the item is the next chunk's first row. */
	BD_UNFINISHED,
};

/* One thread's share of a job. Row number r is item first + r. */
struct bd_chunk {
	const struct bd_job *job;
	/* The job's own, for short. */
	void *context;
	struct bd_executor *executor;
	size_t first, rows;
	/* What each row's path is to be named by, if the job has paths. */
	struct bd_place *places;
	/* state_size bytes that start as zero and last as long as the thread. */
	void *state;
	/* scratch + scratch_per_row * the most rows, in bytes that are not cleared. */
	char *scratch;
	/* Set by the job while row 0 is half done. It is then finished even after a failure. */
	bool resumes;
	/* Shared by the threads, and 1 once an item has failed. NULL if the job goes on. */
	int *failed;
	/* NULL but in a stream. A row's last op stores its size here if nothing is left to do. */
	int64_t *sizes;
	/* Non-zero ends the job with this value. */
	int error;

	/* The engine's. */
	size_t completed;
	enum bd_outcome outcome;
	struct bd_worker *worker;
	bool delivers_directly;
	struct bd_writer writer;
	struct bd_dirfd_cache cache;
	struct bd_holder holder;
	const struct bd_input *input;
	size_t left_to_caller;
	/* In a stream: the next thread's chunk, and the item whose size is first in sizes. */
	struct bd_chunk *next;
	size_t first_size;
};

struct bd_job {
	/* Made from prep and complete by BD_JOB_ROWS(). */
	void (*run_rows)(struct bd_chunk *chunk);
	/* Optional: before any row is prepared, and after chunk->completed rows were done. */
	void (*prepare)(struct bd_chunk *chunk);
	void (*conclude)(struct bd_chunk *chunk);
	void (*finish)(struct bd_chunk *chunk);
	/* For a stream: where the data is of a row that has stored its size. */
	char *(*data_of)(const struct bd_chunk *chunk, size_t row);

	size_t most_rows, ops_per_row;
	size_t state_size, scratch, scratch_per_row;
	/* Neighbours may be named from their directory, which is then looked up once. */
	bool caches_dirfds;
	/* Its rows open descriptors, and call bd_await_descriptor() if there is none. */
	bool opens_files;
	/* The calling thread does it all, whatever the options say. */
	bool needs_one_thread;
	/* So threads must keep the order of items in one directory, and would only queue there. */
	bool changes_directories;
	/* So no item begins after bd_item_failed(), unless the options say BATCHDEV_KEEP_GOING. */
	bool can_overwrite;
	/* Optional: a number below 64 for each item's directory, in place of its spelling. */
	const uint8_t *directories;

	size_t count;
	struct bd_paths paths;
	/* NULL unless complete calls bd_deliver(). */
	const struct bd_sink *sink;
	void *context;
};

/* Call it as soon as an item's failure is known. Returns whether that stops the job. */
static inline bool bd_item_failed(struct bd_chunk *chunk)
{
	if (chunk->failed)
		__atomic_store_n(chunk->failed, 1, __ATOMIC_RELAXED);
	return chunk->failed;
}

/* Whether an item has failed, in any thread, so that no other may begin. */
static inline bool bd_job_is_stopped(const struct bd_chunk *chunk)
{
	return chunk->failed && __atomic_load_n(chunk->failed, __ATOMIC_RELAXED);
}

#endif
