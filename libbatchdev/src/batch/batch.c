// SPDX-License-Identifier: MIT
/* A batch's memory, adding ops to it, and reading what its latest run left. */

#include "batch.h"

#include <stdlib.h>
#include <sys/syscall.h>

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
	free(batch->labels);
	free(batch->jumps);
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
	batch->label_count = 0;
	batch->jump_count = 0;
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

int64_t batchdev_get_result(const struct batchdev_batch *batch, int op)
{
	return (uint32_t)op < batch->result_count ? batch->results[op].value : BATCHDEV_NOT_RUN;
}

int batchdev_get_status(const struct batchdev_batch *batch, int op)
{
	if ((uint32_t)op >= batch->result_count)
		return BATCHDEV_STATUS_NOT_RUN;
	return (int)batch->results[op].status;
}

const struct batchdev_result *batchdev_get_results(const struct batchdev_batch *batch)
{
	return batch->result_count == batch->count ? batch->results : NULL;
}

int batchdev_first_failure(const struct batchdev_batch *batch)
{
	for (uint32_t op = 0; op < batch->result_count; op++) {
		if (batch->results[op].status == BATCHDEV_STATUS_FAILED &&
		    !(batch->ops[op].flags & BATCHDEV_OP_MAY_FAIL))
			return (int)op;
	}
	return -ENOENT;
}
