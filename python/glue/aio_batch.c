// SPDX-License-Identifier: MIT
/*
 * A call on a file is open, its first transfers, and close. Anything unusual ends the run
 * with the file open, for aio_long.c to finish. The transfers are pread and pwrite, which a
 * FIFO or a terminal refuses at once: so no run waits for a peer while it holds a descriptor.
 */

#include "aio_batch.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "aio_long.h"

#define MOST_OPS_PER_CALL 9
#define FEWEST_CALLS 4
#define ADDRESS(pointer) ((uintptr_t)(pointer))

static uint32_t add_store(struct bd_executor *executor, void *place, uint64_t value)
{
	return bd_executor_add(executor,
			       (struct batchdev_op){ .nr = BATCHDEV_NR_STORE,
						     .args = { ADDRESS(place), value, 8 } });
}

/* Add an op that has the result of an earlier one as this argument. */
static struct batchdev_op *add_using(struct bd_executor *executor, struct batchdev_op op,
				     int argument, uint32_t earlier)
{
	op.references = 1 << argument;
	op.args[argument] = executor->batch->count - earlier;
	return &executor->batch->ops[bd_executor_add(executor, op)];
}

static void publish(struct bd_executor *executor, int64_t *place, uint32_t op)
{
	const struct batchdev_op store = { .nr = BATCHDEV_NR_STORE,
					   .flags = BATCHDEV_OP_ACCEPT_FAILED,
					   .args = { ADDRESS(place), 0, 8 } };

	add_using(executor, store, 1, op);
}

static void add_gate(struct bd_executor *executor, struct bdpy_batch *batch, size_t index)
{
	add_store(executor, &batch->reached, index + 1);
	bd_executor_add(executor,
			(struct batchdev_op){ .nr = BATCHDEV_NR_LOAD,
					      .skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST,
					      .args = { ADDRESS(&batch->is_halted), 8 } });
}

static struct batchdev_op open_op(const struct bdpy_call *call)
{
	static const struct open_how beneath = { .flags = O_RDONLY | O_CLOEXEC | O_NOCTTY,
						 .resolve = RESOLVE_BENEATH };
	const int reading = bdpy_lists(call) ? O_RDONLY | O_DIRECTORY : O_RDONLY;
	const int flags = call->kind == BDPY_WRITE ? O_WRONLY | O_CREAT | O_TRUNC : reading;
	const uintptr_t path = ADDRESS(call->path);

	if (call->is_beneath)
		return BD_CALL(openat2, call->dir_fd, path, ADDRESS(&beneath), sizeof(beneath));
	return BD_CALL(openat, call->dir_fd, path, flags | O_CLOEXEC | O_NOCTTY, 0666);
}

/* Returns the close, which ends the call's own ops. */
static uint32_t add_close(struct bd_executor *executor, struct bdpy_call *call, uint32_t open)
{
	const uint32_t close = executor->batch->count;

	add_using(executor, (struct batchdev_op){ .nr = SYS_close }, 0, open);
	executor->batch->ops[open].skip[BATCHDEV_JUMP_FAILED] = close - open;
	publish(executor, &call->opened, open);
	return close;
}

static void add_reading(struct bd_executor *executor, struct bdpy_call *call, const char *spill)
{
	const bool lists = bdpy_lists(call);
	const uint32_t open = bd_executor_add(executor, open_op(call));
	struct batchdev_op read = BD_CALL(pread64, 0, ADDRESS(call->slot), BDPY_SLOT_SIZE);

	read.nr = lists ? SYS_getdents64 : SYS_pread64;
	read.skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	add_using(executor, read, 0, open)->skip[BATCHDEV_JUMP_ZERO] = 1;

	struct batchdev_op *again = add_using(executor, read, 0, open);

	again->args[1] = ADDRESS(spill);
	again->skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST;
	/* Its stats need the directory open. */
	if (call->kind == BDPY_SCAN)
		again->skip[BATCHDEV_JUMP_ZERO] = BATCHDEV_SKIP_REST;
	if (!lists) {
		/* Its offset is what the first read gave. */
		again->references |= 1 << 3;
		again->args[3] = 1;
	}
	add_close(executor, call, open);
	publish(executor, &call->result, open + 1);
}

static void add_writing(struct bd_executor *executor, struct bdpy_call *call)
{
	const uint32_t open = bd_executor_add(executor, open_op(call));
	const struct batchdev_op write =
		BD_CALL(pwrite64, 0, ADDRESS(call->other), bd_min(call->number, BD_PIECE));
	const struct batchdev_op left = { .nr = BATCHDEV_NR_SUB,
					  .skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST,
					  .args = { call->number } };

	add_store(executor, &call->is_writing, true);
	if (call->number) {
		add_using(executor, write, 0, open)->skip[BATCHDEV_JUMP_FAILED] =
			BATCHDEV_SKIP_REST;
		add_using(executor, left, 1, open + 2);
	}
	publish(executor, &call->result, add_close(executor, call, open));
}

static struct batchdev_op only_op(const struct bdpy_call *call)
{
	const int dir_fd = call->dir_fd;
	const uintptr_t path = ADDRESS(call->path), slot = ADDRESS(call->slot);

	switch (call->kind) {
	case BDPY_STAT:
		return BD_CALL(newfstatat, dir_fd, path,
			       slot + offsetof(struct batchdev_stat, status), call->number);
	case BDPY_READLINK:
		return BD_CALL(readlinkat, dir_fd, path, slot, PATH_MAX);
	case BDPY_UNLINK:
		return BD_CALL(unlinkat, dir_fd, path);
	case BDPY_MKDIR:
		return BD_CALL(mkdirat, dir_fd, path, call->number);
	default:
		return BD_CALL(renameat2, dir_fd, path, call->number, ADDRESS(call->other));
	}
}

static bool opens(const struct bdpy_call *call)
{
	return call->kind == BDPY_READ || call->kind == BDPY_WRITE || bdpy_lists(call);
}

static void add_call(struct bd_executor *executor, struct bdpy_call *call, const char *spill)
{
	if (!opens(call))
		publish(executor, &call->result, bd_executor_add(executor, only_op(call)));
	else if (call->kind == BDPY_WRITE)
		add_writing(executor, call);
	else
		add_reading(executor, call, spill);
}

/* The run may have ended anywhere among this call's ops, whose results these are. */
static void complete_last(struct bd_executor *executor, struct bdpy_call *call, const char *spill,
			  const struct batchdev_result *results)
{
	const bool writes = call->kind == BDPY_WRITE;

	if (writes && bdpy_was_stopped(results[0].value)) {
		bdpy_write_anyway(executor, call, open_op(call));
		return;
	}
	if (results[0].status == BATCHDEV_STATUS_NOT_RUN)
		return;
	if (!opens(call) || results[0].value < 0) {
		call->result = results[0].value;
		call->opened = opens(call) ? call->result : 0;
		return;
	}

	const int after_writing = call->number ? 4 : 2;
	const struct batchdev_result *closed = &results[writes ? after_writing : 3];
	const int fd = (int)results[0].value;

	if (closed->status != BATCHDEV_STATUS_NOT_RUN)
		call->result = writes ? closed->value : results[1].value;
	else if (writes)
		bdpy_write_rest(executor, call, fd, results[2].value);
	else
		bdpy_read_rest(executor, call, fd, results[1].value, spill, results[2].value);
}

/* Run up to this many calls, from the first that is not finished. False if none may follow. */
static bool run_some(struct bdpy_batch *batch, struct bd_executor *executor, uint32_t *starts,
		     size_t most)
{
	const size_t first = batch->finished,
		     end = bd_min(first + (batch->watcher_fences ? most : 1), batch->count);

	__atomic_store_n(&batch->reached, first + 1, __ATOMIC_SEQ_CST);
	if (first && __atomic_load_n(&batch->is_halted, __ATOMIC_SEQ_CST))
		return false;
	batchdev_clear(executor->batch);
	for (size_t index = first; index < end; index++) {
		if (index > first)
			add_gate(executor, batch, index);
		starts[index] = executor->batch->count;
		add_call(executor, &batch->calls[index], batch->spill);
	}

	const int error = bd_executor_run(executor);
	const size_t last = batch->reached - 1;
	const struct batchdev_result *results = executor->batch->results + starts[last];

	/* Its gate was shut, or the run was abandoned there. */
	if (last > first && results[-1].value) {
		batch->finished = last;
		return false;
	}
	if (error)
		batch->calls[last].result = error;
	complete_last(executor, &batch->calls[last], batch->spill, results);
	batch->finished = last + 1;
	return !error && !bd_executor_is_abandoned(executor, false);
}

void bdpy_batch_run(struct bdpy_batch *batch, const struct batchdev_options *options)
{
	uint32_t *starts = malloc(batch->count * sizeof(*starts));
	struct bd_executor executor = { 0 };
	size_t most = batch->count;

	bd_executor_obey(&executor, options);
	if (!starts || bd_executor_open(&executor, batch->count * MOST_OPS_PER_CALL)) {
		batch->calls[0].result = -ENOMEM;
		batch->finished = 1;
	} else {
		/* A run that ends early wastes its later ops, so the next has fewer. */
		for (size_t before = 0;
		     before < batch->count && run_some(batch, &executor, starts, most);
		     before = batch->finished)
			most = 2 * (batch->finished - before) + FEWEST_CALLS;
	}
	bd_executor_close(&executor);
	free(starts);
}
