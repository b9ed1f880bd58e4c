/* SPDX-License-Identifier: MIT */
/* The inside of a batch, for the parts of the library that fill ops directly. */
#ifndef BD_BATCH_H
#define BD_BATCH_H

#include <batchdev/batch.h>
#include <errno.h>

#include "base/process.h"

struct batchdev_batch {
	struct batchdev_op *ops;
	struct batchdev_result *results;
	uint32_t count;
	/* One more op than this fits, so an op can be written before there is a check for room. */
	uint32_t capacity;
	/* How many ops the latest run had: those added since have no result. */
	uint32_t result_count;
	/* The first error in building. */
	int error;
	/* Names these exact ops, so that a mapping can tell it holds them. 0 after any change. */
	uint64_t stamp;
	/* The mapping in which it ran last: only a hint. */
	struct bd_mapping *mapping_hint;
	/* The bd_generation of the process in which it is running or queued, or 0. */
	unsigned int busy_in;
	/* The op that each label stands before. Label n is at n - 1, as BATCHDEV_END is 0. */
	uint32_t *labels;
	size_t label_count, label_capacity;
	struct bd_jump *jumps;
	size_t jump_count, jump_capacity;
};

static inline bool bd_options_are_valid(const struct batchdev_options *options)
{
	return !(options->flags & ~BATCHDEV_KEEP_GOING);
}

static inline bool bd_is_interrupted(const struct batchdev_options *options)
{
	return options->interrupt && __atomic_load_n(options->interrupt, __ATOMIC_RELAXED);
}

/* In a child of fork, the thread that was running the batch is gone. */
static inline bool bd_batch_is_busy(const struct batchdev_batch *batch)
{
	return __builtin_expect(batch->busy_in, 0) && batch->busy_in == bd_generation;
}

/* A run begins, and later ends with results for this many ops. */
static inline void bd_batch_begin(struct batchdev_batch *batch)
{
	batch->busy_in = bd_generation;
	batch->result_count = 0;
}

static inline void bd_batch_end(struct batchdev_batch *batch, uint32_t result_count)
{
	batch->result_count = result_count;
	batch->busy_in = 0;
}

/* Keep error if it is the batch's first, and return it. */
int bd_batch_fail(struct batchdev_batch *batch, int error);

/* Make room for extra more ops. */
int bd_batch_grow(struct batchdev_batch *batch, size_t extra);

/*
 * Append extra ops, which the caller must fill whole, as struct batchdev_op
 * describes them: references count back, and skips count forward. NULL, with
 * the error kept, if there is no room.
 */
static inline struct batchdev_op *bd_batch_append(struct batchdev_batch *batch, size_t extra)
{
	if (__builtin_expect(extra > batch->capacity - batch->count, 0) &&
	    bd_batch_grow(batch, extra) < 0)
		return NULL;

	struct batchdev_op *first = batch->ops + batch->count;

	batch->count += extra;
	batch->stamp = 0;
	return first;
}

static inline bool bd_batch_has_op(const struct batchdev_batch *batch, int64_t op)
{
	return (uint64_t)op < batch->count;
}

/* Add the op that stands after the last, whose references are still indices. Returns its own. */
int bd_batch_adopt(struct batchdev_batch *batch);

/* Add one op with these BATCHDEV_OP_* flags and up to six arguments, and return its index. */
static inline __attribute__((always_inline)) int bd_batch_add(struct batchdev_batch *batch,
							      unsigned int nr, unsigned int flags,
							      const struct batchdev_arg *args,
							      size_t arg_count)
{
	const uint32_t index = batch->count;
	struct batchdev_op *op = &batch->ops[index];
	int64_t any_reference = 0;

	*op = (struct batchdev_op){ .nr = nr, .flags = flags };
#pragma GCC unroll 6
	for (size_t position = 0; position < arg_count; position++) {
		op->args[position] = args[position].value;
		any_reference |= args[position].is_reference;
	}
	if (any_reference) {
#pragma GCC unroll 6
		for (size_t position = 0; position < arg_count; position++)
			op->references |= !!args[position].is_reference << position;
	}
	if (any_reference || __builtin_expect(index == batch->capacity, 0))
		return bd_batch_adopt(batch);
	batch->count = index + 1;
	batch->stamp = 0;
	return (int)index;
}

/*
 * Turn labels into skips (a jump to BATCHDEV_END skips just the ops left), and stamp the batch.
 * Returns the first error in building, or -EINVAL if a jump's label was never placed.
 */
int bd_batch_prepare(struct batchdev_batch *batch);

#endif
