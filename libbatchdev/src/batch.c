// SPDX-License-Identifier: MIT
/* A batch's memory, and adding ops to it. */

#include "batch.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "labels.h"
#include "machine.h"
#include "pool.h"

#define FIRST_CAPACITY 16

struct batchdev_batch *batchdev_new(void)
{
	return calloc(1, sizeof(struct batchdev_batch));
}

void batchdev_free(struct batchdev_batch *batch)
{
	if (!batch)
		return;
	bd_pool_disown(batch->ring_hint, batch);
	bd_labels_free(batch->labels);
	free(batch->ops);
	free(batch->results);
	free(batch);
}

void batchdev_clear(struct batchdev_batch *batch)
{
	batch->count = 0;
	batch->result_count = 0;
	batch->error = 0;
	batch->stamp = 0;
	bd_labels_clear(batch->labels);
}

int batchdev_count(const struct batchdev_batch *batch)
{
	return (int)batch->count;
}

int bd_batch_fail(struct batchdev_batch *batch, int error)
{
	if (!batch->error)
		batch->error = error;
	batch->stamp = 0;
	return error;
}

int bd_batch_grow(struct batchdev_batch *batch, size_t extra)
{
	size_t capacity = batch->capacity ? batch->capacity : FIRST_CAPACITY;

	if (batch->busy)
		return bd_batch_fail(batch, -EBUSY);
	if (extra > BATCHDEV_MAX_OPS - batch->count)
		return bd_batch_fail(batch, -E2BIG);
	while (capacity < batch->count + extra)
		capacity *= 2;

	struct batchdev_op *ops = realloc(batch->ops, capacity * sizeof(*ops));

	if (!ops)
		return bd_batch_fail(batch, -ENOMEM);
	batch->ops = ops;

	struct batchdev_result *results = realloc(batch->results, capacity * sizeof(*results));

	if (!results)
		return bd_batch_fail(batch, -ENOMEM);
	batch->results = results;
	batch->capacity = capacity;
	return 0;
}

int bd_batch_prepare(struct batchdev_batch *batch)
{
	static uint64_t last_stamp;

	if (batch->stamp)
		return 0;
	if (batch->error)
		return batch->error;
	if (batch->labels && bd_labels_resolve(batch) < 0)
		return -EINVAL;
	batch->stamp = __atomic_add_fetch(&last_stamp, 1, __ATOMIC_RELAXED);
	return 0;
}

static inline bool set_arg(struct batchdev_op *op, uint32_t index, unsigned int position,
			   struct batchdev_arg arg)
{
	if (!arg.is_reference) {
		op->args[position] = arg.value;
		return true;
	}
	if ((uint64_t)arg.value >= index)
		return false;
	op->args[position] = index - arg.value;
	op->references |= 1U << position;
	return true;
}

static __attribute__((noinline)) int set_args(struct batchdev_batch *batch, uint32_t index,
					      const struct batchdev_arg *args, size_t arg_count)
{
	bool valid = args && arg_count <= BATCHDEV_MAX_ARGS;

	for (unsigned int position = 0; valid && position < arg_count; position++)
		valid = set_arg(&batch->ops[index], index, position, args[position]);
	if (valid)
		return (int)index;
	batch->count--;
	return bd_batch_fail(batch, -EINVAL);
}

static inline int add_in_place(struct batchdev_batch *batch, unsigned int nr, unsigned int flags,
			       const struct batchdev_arg *args, size_t arg_count)
{
	const uint32_t index = batch->count++;

	batch->stamp = 0;
	batch->ops[index] = (struct batchdev_op){ .nr = nr, .flags = flags };
	return arg_count ? set_args(batch, index, args, arg_count) : (int)index;
}

int bd_batch_add(struct batchdev_batch *batch, unsigned int nr, unsigned int flags,
		 const struct batchdev_arg *args, size_t arg_count)
{
	if (batch->count == batch->capacity) {
		int error = bd_batch_grow(batch, 1);

		if (error)
			return error;
	}
	return add_in_place(batch, nr, flags, args, arg_count);
}

int batchdev_syscall(struct batchdev_batch *batch, long nr, const struct batchdev_arg *args,
		     size_t arg_count)
{
	/* A number that does not fit an op, as one with the x32 bit, becomes a refused call. */
	if (__builtin_expect((unsigned long)nr >= BATCHDEV_NR_INLINE, 0))
		return bd_batch_add(batch, SYS_restart_syscall, 0, args, arg_count);
	if (__builtin_expect(batch->count == batch->capacity, 0))
		return bd_batch_add(batch, nr, 0, args, arg_count);
	return add_in_place(batch, nr, 0, args, arg_count);
}

int batchdev_set_arg(struct batchdev_batch *batch, int op, unsigned int position,
		     struct batchdev_arg arg)
{
	if (!bd_batch_has_op(batch, op) || position >= BATCHDEV_MAX_ARGS ||
	    !set_arg(&batch->ops[op], op, position, arg))
		return bd_batch_fail(batch, -EINVAL);
	if (!arg.is_reference)
		batch->ops[op].references &= ~(1U << position);
	batch->stamp = 0;
	return 0;
}

int batchdev_get_flags(const struct batchdev_batch *batch, int op)
{
	return bd_batch_has_op(batch, op) ? batch->ops[op].flags : -EINVAL;
}

int batchdev_set_flags(struct batchdev_batch *batch, int op, unsigned int flags)
{
	if (!bd_batch_has_op(batch, op) || (flags & ~BD_OP_FLAGS))
		return bd_batch_fail(batch, -EINVAL);
	batch->ops[op].flags = flags;
	batch->stamp = 0;
	return 0;
}
