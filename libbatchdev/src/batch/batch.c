// SPDX-License-Identifier: MIT
/* A batch's memory, and adding ops to it. */

#include "batch.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "labels.h"
#include "shared/machine.h"
#include "device/pool.h"

#define FIRST_CAPACITY 16

struct batchdev_batch *batchdev_new(void)
{
	struct batchdev_batch *batch = calloc(1, sizeof(*batch));

	if (!batch || !bd_batch_grow(batch, 0))
		return batch;
	batchdev_free(batch);
	return NULL;
}

void batchdev_free(struct batchdev_batch *batch)
{
	if (!batch)
		return;
	bd_pool_disown(batch->mapping_hint, batch);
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

	if (bd_batch_is_busy(batch))
		return bd_batch_fail(batch, -EBUSY);
	if (extra > BATCHDEV_MAX_OPS - batch->count)
		return bd_batch_fail(batch, -E2BIG);
	while (capacity < batch->count + extra)
		capacity *= 2;

	struct batchdev_op *ops = realloc(batch->ops, (capacity + 1) * sizeof(*ops));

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
	if (batch->labels && bd_labels_resolve(batch->labels, batch->ops, batch->count) < 0)
		return -EINVAL;
	batch->stamp = __atomic_add_fetch(&last_stamp, 1, __ATOMIC_RELAXED);
	return 0;
}

int bd_batch_adopt(struct batchdev_batch *batch)
{
	const uint32_t index = batch->count;
	struct batchdev_op *op = &batch->ops[index];

	for (unsigned int left = op->references; left; left &= left - 1) {
		__u64 *arg = &op->args[__builtin_ctz(left)];

		if (*arg >= index)
			return bd_batch_fail(batch, -EINVAL);
		*arg = index - *arg;
	}
	if (index == batch->capacity) {
		const int error = bd_batch_grow(batch, 1);

		if (error)
			return error;
	}
	batch->count++;
	batch->stamp = 0;
	return (int)index;
}

static __attribute__((noinline)) int add_any_call(struct batchdev_batch *batch, long nr,
						  const struct batchdev_arg *args, size_t arg_count)
{
	if (arg_count > (args ? BATCHDEV_MAX_ARGS : 0))
		return bd_batch_fail(batch, -EINVAL);
	/* A number that does not fit an op, as one with the x32 bit, becomes a refused call. */
	if ((unsigned long)nr >= BATCHDEV_NR_INLINE)
		nr = SYS_restart_syscall;
	return bd_batch_add(batch, nr, 0, args, arg_count);
}

int batchdev_syscall(struct batchdev_batch *batch, long nr, const struct batchdev_arg *args,
		     size_t arg_count)
{
	if (arg_count || (unsigned long)nr >= BATCHDEV_NR_INLINE)
		return add_any_call(batch, nr, args, arg_count);
	return bd_batch_add(batch, nr, 0, NULL, 0);
}

int batchdev_set_arg(struct batchdev_batch *batch, int op, unsigned int position,
		     struct batchdev_arg arg)
{
	if (!bd_batch_has_op(batch, op) || position >= BATCHDEV_MAX_ARGS ||
	    (arg.is_reference && (uint64_t)arg.value >= (uint64_t)op))
		return bd_batch_fail(batch, -EINVAL);

	struct batchdev_op *changed = &batch->ops[op];

	changed->args[position] = arg.is_reference ? op - arg.value : arg.value;
	changed->references &= ~(1U << position);
	changed->references |= !!arg.is_reference << position;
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
