/* SPDX-License-Identifier: MIT */
/* What the jobs share: each takes its items a chunk at a time, through one batch. */
#ifndef BD_JOBS_JOB_H
#define BD_JOBS_JOB_H

#include <batchdev/jobs.h>

#include "batch/batch.h"
#include "base/spare.h"
#include "base/syscall.h"

/* The most that one call reads or writes, so that a request to stop is soon seen. */
#define BD_JOB_PIECE ((size_t)8 << 20)

static inline size_t bd_job_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

bool bd_job_has_paths(const char *const *paths, size_t count);

/* A batch with room for this many calls of bd_job_add(), or NULL. */
struct batchdev_batch *bd_job_new_batch(size_t ops);

static inline uint32_t bd_job_add(struct batchdev_batch *batch, struct batchdev_op op)
{
	batch->ops[batch->count] = op;
	return batch->count++;
}

/* A call that is made again after EINTR. */
#define BD_JOB_CALL(name, ...) \
	((struct batchdev_op){ \
		.nr = SYS_##name, .flags = BATCHDEV_OP_RETRY, .args = { __VA_ARGS__ } })

/* Ask options whether to go on, then run. Every op has a result afterwards, whatever is returned.
 */
int bd_job_run(struct batchdev_batch *batch, const struct batchdev_options *options);

/* Run a batch of this one op. Returns as bd_job_run(). */
int bd_job_run_one(struct batchdev_batch *batch, struct batchdev_op op, int64_t *result,
		   const struct batchdev_options *options);

/*
 * How many items to take next. An item that needs the library's help ends its batch
 * early and wastes the ops after it, so chunks shrink while that keeps happening.
 */
static inline size_t bd_job_next_rows(size_t rows, bool ended_early, size_t most)
{
	if (ended_early)
		return rows > 4 ? rows / 2 : rows;
	return bd_job_min(rows * 2, most);
}

static inline void bd_job_close(int fd)
{
	bd_syscall3(SYS_close, fd, 0, 0);
}

/*
 * A job of one call for each item. row is the item's place in its chunk. settle is
 * given the result of each call that ran, and ends the job by returning non-zero.
 */
static inline __attribute__((always_inline)) int
bd_job_each(void *job, size_t count, size_t chunk,
	    struct batchdev_op (*make)(void *job, size_t index, size_t row),
	    int (*settle)(void *job, size_t index, size_t row, int64_t result),
	    const struct batchdev_options *options)
{
	struct batchdev_batch *batch = bd_job_new_batch(bd_job_min(count, chunk));
	int error = batch ? 0 : -ENOMEM;

	for (size_t first = 0; !error && first < count; first += chunk) {
		const size_t rows = bd_job_min(count - first, chunk);
		struct batchdev_op *ops = batch->ops;
		const struct batchdev_result *results = batch->results;
		int verdict = 0;

		batchdev_clear(batch);
		for (size_t row = 0; row < rows; row++)
			ops[row] = make(job, first + row, row);
		batch->count = rows;
		error = bd_job_run(batch, options);
		for (size_t row = 0;
		     !verdict && row < rows && results[row].status != BATCHDEV_STATUS_NOT_RUN;
		     row++)
			verdict = settle(job, first + row, row, results[row].value);
		if (!error)
			error = verdict;
	}
	batchdev_free(batch);
	return error;
}

#endif
