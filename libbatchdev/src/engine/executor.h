/* SPDX-License-Identifier: MIT */
/* One thread's way to the kernel. Every call of a job, a tree or a map goes through an executor. */
#ifndef BD_ENGINE_EXECUTOR_H
#define BD_ENGINE_EXECUTOR_H

#include "base/syscall.h"
#include "batch/batch.h"

/* The most that one call reads or writes, so that a request to stop is soon seen. */
#define BD_PIECE ((size_t)8 << 20)

/* A call that is made again after EINTR. */
#define BD_CALL(name, ...)     \
	((struct batchdev_op){ \
		.nr = SYS_##name, .flags = BATCHDEV_OP_RETRY, .args = { __VA_ARGS__ } })

struct bd_executor {
	/* The caller's, but with one thread: a job within a job starts none. */
	struct batchdev_options options;
	struct batchdev_batch *batch;
	/* The options are asked whether to go on once this many ops have come. 0: before each run.
	 */
	unsigned int ops_per_check, ops_unchecked;
};

static inline size_t bd_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* options may be NULL. */
void bd_executor_obey(struct bd_executor *executor, const struct batchdev_options *options);

/* Give the executor a batch with room for this many calls of bd_executor_add(). */
int bd_executor_open(struct bd_executor *executor, size_t ops);
void bd_executor_close(struct bd_executor *executor);

/* Returns the op's index. */
static inline uint32_t bd_executor_add(struct bd_executor *executor, struct batchdev_op op)
{
	struct batchdev_batch *batch = executor->batch;

	batch->ops[batch->count] = op;
	return batch->count++;
}

/* Ask the options whether to go on, then run. Every op has a result, whatever is returned. */
int bd_executor_run(struct bd_executor *executor);

/*
 * Run this one op in place of the executor's ops, and return its result. *error gets what
 * bd_executor_run() returns. Once that is not 0, no call is made and each gives -ECANCELED.
 */
int64_t bd_executor_call(struct bd_executor *executor, struct batchdev_op op, int *error);

/* Ask the options whether to stop, after a wait that a signal may have cut short. */
bool bd_executor_is_abandoned(struct bd_executor *executor, bool signalled);

#endif
