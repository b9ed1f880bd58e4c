// SPDX-License-Identifier: MIT
/*
 * Reading files whole. A row is open, read, read, close, which the driver knows as a short
 * path. If a read fails or the second gives more than 0, the batch ends with that file open, and it
 * is finished before the next is touched. So nothing is read twice, which a FIFO would not forgive.
 *
 * A thread that is not the caller, or is ahead of another, begins each row with a guard. That ends
 * the batch before a FIFO or a device, which must wait its turn, and before a file in /proc.
 */

#include "read.h"

#include <fcntl.h>
#include <stdlib.h>

#include "engine/engine.h"

#define MOST_ROWS 64
/* Not more: /proc/sys allocates and clears as much as a read asks for. */
#define SLOT_SIZE ((size_t)32 << 10)
/* Or the starts of all slots would compete for the same few lines of cache. */
#define SLOT_STRIDE (SLOT_SIZE + 576)

/* Before holding more than this for one item, call await_turn(). */
#define LARGE_ITEM ((size_t)2 << 20)

/* With a small max_size there is one more, after the first read. */
#define OPS_PER_ROW 5
#define GUARD_OPS 6

enum {
	OP_OPEN,
	OP_READ
};

struct state {
	/* A thread's buffer for longer files. */
	char *buffer;
	size_t buffer_size;
	/* In this chunk. */
	uint32_t guard_ops;
};

/* A longer file, in that buffer or in room that the sink reserved. */
struct contents {
	size_t row;
	char *data;
	size_t size, capacity;
};

static inline size_t max_size_of(const struct bd_chunk *chunk)
{
	return *(const size_t *)chunk->context;
}

/* Where every second read goes. */
static inline char *spill_of(const struct bd_chunk *chunk)
{
	return chunk->scratch;
}

static inline char *slot_of(const struct bd_chunk *chunk, size_t row)
{
	return chunk->scratch + (1 + row) * SLOT_STRIDE;
}

static inline struct stat *status_of(const struct bd_chunk *chunk, size_t row)
{
	return (struct stat *)(slot_of(chunk, row) + SLOT_SIZE);
}

static inline uint32_t guard_ops(const struct bd_chunk *chunk)
{
	return ((const struct state *)chunk->state)->guard_ops;
}

static void prepare(struct bd_chunk *chunk)
{
	struct state *state = chunk->state;

	chunk->error = bd_group_attend(chunk->worker);
	state->guard_ops = bd_is_callers_turn(chunk) ? 0 : GUARD_OPS;
}

#define LOAD(field)                                    \
	((struct batchdev_op){ .nr = BATCHDEV_NR_LOAD, \
			       .args = { (uintptr_t) & (field), sizeof(field) } })
#define STOP_IF_ZERO(name, operand)                                            \
	((struct batchdev_op){ .nr = BATCHDEV_NR_##name,                       \
			       .references = 1,                                \
			       .skip[BATCHDEV_JUMP_ZERO] = BATCHDEV_SKIP_REST, \
			       .args = { 1, operand } })

/* Files of those kinds all say that they are empty. */
static void prep_guard(struct bd_chunk *chunk, size_t row, struct batchdev_op *op)
{
	const struct bd_place place = chunk->places[row];
	struct stat *status = status_of(chunk, row);

	op[0] = BD_CALL(newfstatat, place.dir_fd, (uintptr_t)place.path, (uintptr_t)status, 0);
	op[0].skip[BATCHDEV_JUMP_FAILED] = GUARD_OPS - 1;
	op[1] = LOAD(status->st_size);
	op[1].skip[BATCHDEV_JUMP_POSITIVE] = GUARD_OPS - 2;
	op[2] = LOAD(status->st_mode);
	op[3] = STOP_IF_ZERO(AND, S_IFREG);
	op[4] = LOAD(status->st_blksize);
	op[5] = STOP_IF_ZERO(SUB, BD_PROC_BLOCK_SIZE);
	if ((row == 0 && chunk->resumes) || !bd_may_name_thread(chunk, row))
		op[0] = (struct batchdev_op){ .nr = BATCHDEV_NR_ADD,
					      .skip[BATCHDEV_JUMP_ZERO] = GUARD_OPS - 1 };
}

/* Its last op ends the batch if there was no descriptor or, in a stream, shows the file's size. */
static inline bool prep(struct bd_chunk *chunk, size_t row)
{
	const struct bd_place place = chunk->places[row];
	const uint32_t ops = chunk->job->ops_per_row - GUARD_OPS;
	struct batchdev_op *op = chunk->executor->batch->ops + chunk->executor->batch->count;

	chunk->executor->batch->count += guard_ops(chunk) + ops;
	if (guard_ops(chunk))
		prep_guard(chunk, row, op);
	op += guard_ops(chunk);
	*op = BD_CALL(openat, place.dir_fd, (uintptr_t)place.path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	op++->skip[BATCHDEV_JUMP_FAILED] = chunk->sizes ? BATCHDEV_SKIP_REST : ops - 2;

	*op = BD_CALL(read, 1, (uintptr_t)slot_of(chunk, row), SLOT_SIZE);
	op->references = 1;
	op->skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	op++->skip[BATCHDEV_JUMP_ZERO] = ops - 4;

	/* Don't wait for more from a pipe that has given too much already. */
	if (ops > OPS_PER_ROW)
		*op++ = (struct batchdev_op){ .nr = BATCHDEV_NR_SUB,
					      .references = 2,
					      .skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST,
					      .args = { max_size_of(chunk), 1 } };

	*op = BD_CALL(read, ops - 3, (uintptr_t)spill_of(chunk), SLOT_SIZE);
	op->references = 1;
	op->skip[BATCHDEV_JUMP_FAILED] = op->skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST;
	op++;

	*op = (struct batchdev_op){ .nr = SYS_close, .references = 1, .args = { ops - 2 } };
	op++->skip[BATCHDEV_JUMP_ZERO] = !chunk->sizes;

	if (chunk->sizes)
		*op = (struct batchdev_op){ .nr = BATCHDEV_NR_STORE,
					    .references = 2,
					    .args = { (uintptr_t)&chunk->sizes[row], ops - 2,
						      sizeof(*chunk->sizes) } };
	else
		*op = (struct batchdev_op){ .nr = BATCHDEV_NR_ADD,
					    .references = 1,
					    .flags = BATCHDEV_OP_ACCEPT_FAILED,
					    .skip[BATCHDEV_JUMP_ZERO] = BATCHDEV_SKIP_REST,
					    .args = { ops - 1, EMFILE } };
	return true;
}

static void finish(struct bd_chunk *chunk)
{
	struct state *state = chunk->state;

	free(state->buffer);
	state->buffer = NULL;
	state->buffer_size = 0;
}

/* Wait until every earlier item is delivered. */
static void await_turn(struct bd_chunk *chunk, size_t row)
{
	if (chunk->delivers_directly || chunk->error)
		return;
	chunk->error = bd_writer_await_turn(&chunk->writer, chunk->first + row);
	chunk->delivers_directly = !chunk->error && bd_worker_is_caller(chunk->worker);
}

/* Where the row that is delivered next needs no copying, or NULL. Good until await_turn(). */
static void *reserve_room(struct bd_chunk *chunk, size_t size)
{
	const struct bd_sink *sink = chunk->job->sink;

	if (!chunk->delivers_directly)
		return bd_writer_reserve(&chunk->writer, size);
	return sink->reserve ? sink->reserve(sink->context, size) : NULL;
}

/* Move the contents into the thread's own buffer, with at least this capacity. */
static bool move_to_buffer(struct bd_chunk *chunk, struct contents *contents, size_t capacity)
{
	struct state *state = chunk->state;
	const bool is_reserved = contents->data && contents->data != state->buffer;

	if (capacity > state->buffer_size) {
		char *data = realloc(state->buffer, capacity);

		if (!data)
			return false;
		state->buffer = data;
		state->buffer_size = capacity;
	}
	if (is_reserved)
		memcpy(state->buffer, contents->data, contents->size);
	contents->data = state->buffer;
	contents->capacity = state->buffer_size;
	if (capacity > LARGE_ITEM)
		await_turn(chunk, contents->row);
	return !chunk->error;
}

static bool append(struct bd_chunk *chunk, struct contents *contents, const char *data, size_t size)
{
	if (size > contents->capacity - contents->size &&
	    !move_to_buffer(chunk, contents, 2 * (contents->size + size)))
		return false;
	memcpy(contents->data + contents->size, data, size);
	contents->size += size;
	return true;
}

/* st_size is only a guess: a pseudo-file's is wrong, and any file may change. */
static bool make_room(struct bd_chunk *chunk, struct contents *contents, int fd, size_t so_far)
{
	struct stat status;

	if (fstat(fd, &status) || (size_t)status.st_size < so_far ||
	    (size_t)status.st_size > max_size_of(chunk))
		return move_to_buffer(chunk, contents, 2 * so_far);
	contents->capacity = status.st_size;
	if (contents->capacity > LARGE_ITEM)
		await_turn(chunk, contents->row);
	contents->data = chunk->error ? NULL : reserve_room(chunk, contents->capacity);
	return contents->data || move_to_buffer(chunk, contents, contents->capacity);
}

/* Returns the file's size or error. */
static int64_t read_to_end(struct bd_chunk *chunk, struct contents *contents, int fd)
{
	while (contents->size <= max_size_of(chunk)) {
		const size_t unused = contents->capacity - contents->size;
		const bool spills = unused < SLOT_SIZE;
		const char *to = spills ? spill_of(chunk) : contents->data + contents->size;
		const size_t size = spills ? SLOT_SIZE : bd_min(unused, BD_PIECE);
		const int64_t got = bd_executor_call(
			chunk->executor, BD_CALL(read, fd, (uintptr_t)to, size), &chunk->error);

		if (got <= 0)
			return got ? got : (int64_t)contents->size;
		if (!spills)
			contents->size += got;
		else if (!append(chunk, contents, to, got))
			return -ENOMEM;
	}
	return -EFBIG;
}

/* Read the rest of the file that ended the batch, after what its two reads gave. */
static void complete_long(struct bd_chunk *chunk, size_t row, int fd, size_t first, size_t second)
{
	const struct state *state = chunk->state;
	struct contents contents = { .row = row };
	int64_t size = -ENOMEM;

	if (!chunk->error && make_room(chunk, &contents, fd, first + second) &&
	    append(chunk, &contents, slot_of(chunk, row), first) &&
	    append(chunk, &contents, spill_of(chunk), second))
		size = read_to_end(chunk, &contents, fd);
	bd_close(fd);
	/* The memory that one file took must not be missed by the sink, or by the next file. */
	if (size < 0) {
		finish(chunk);
		contents.data = NULL;
	}
	bd_deliver(chunk, row, contents.data, size);
	if (state->buffer_size > LARGE_ITEM)
		finish(chunk);
}

static enum bd_outcome complete_guard(struct bd_chunk *chunk, size_t row)
{
	if (S_ISREG(status_of(chunk, row)->st_mode) && !bd_worker_is_caller(chunk->worker)) {
		bd_leave_to_caller(chunk, row);
		return BD_DONE_LAST;
	}
	/* A number of threads asks for that many reads at once, of whatever kind. */
	if (chunk->worker->group->growth.is_automatic && !S_ISREG(status_of(chunk, row)->st_mode))
		await_turn(chunk, row);
	chunk->resumes = true;
	return BD_UNFINISHED;
}

static inline enum bd_outcome complete(struct bd_chunk *chunk, size_t row)
{
	const size_t ops = chunk->job->ops_per_row - GUARD_OPS, guard = guard_ops(chunk);
	const struct batchdev_result *results =
		chunk->executor->batch->results + row * (guard + ops) + guard;
	const struct batchdev_result *closed = results + ops - 2, *again = closed - 1;
	const int64_t fd = results[OP_OPEN].value, size = results[OP_READ].value;

	chunk->resumes = false;
	if (closed->status != BATCHDEV_STATUS_NOT_RUN) {
		bd_deliver(chunk, row, slot_of(chunk, row), size);
		return BD_DONE;
	}
	if (results[OP_OPEN].status == BATCHDEV_STATUS_NOT_RUN)
		return guard && !chunk->error && (results - guard)->status == BATCHDEV_STATUS_OK
			       ? complete_guard(chunk, row)
			       : BD_UNFINISHED;
	if (bd_await_descriptor(chunk, row, fd))
		return BD_UNFINISHED;
	if (fd < 0) {
		bd_deliver(chunk, row, NULL, fd);
		return BD_DONE;
	}
	if (again->status == BATCHDEV_STATUS_OK) {
		complete_long(chunk, row, (int)fd, size, again->value);
		return BD_DONE_LAST;
	}
	bd_close((int)fd);
	bd_deliver(chunk, row, NULL,
		   again->status == BATCHDEV_STATUS_FAILED ? again->value
		   : size < 0				   ? size
							   : -EFBIG);
	return BD_DONE_LAST;
}

BD_JOB_ROWS(run_rows, prep, complete)

struct bd_job bd_read_job(const size_t *max_size, const struct bd_sink *sink)
{
	return (struct bd_job){
		.run_rows = run_rows,
		.finish = finish,
		.data_of = slot_of,
		.most_rows = MOST_ROWS,
		.prepare = prepare,
		.ops_per_row = GUARD_OPS + OPS_PER_ROW + (*max_size < SLOT_SIZE),
		.state_size = sizeof(struct state),
		.scratch = SLOT_STRIDE,
		.scratch_per_row = SLOT_STRIDE,
		.caches_dirfds = true,
		.opens_files = true,
		.count = SIZE_MAX,
		.sink = sink,
		.context = (void *)max_size,
	};
}

int bd_read_files(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		  const struct bd_sink *sink, const struct batchdev_options *options)
{
	struct bd_job job = bd_read_job(&max_size, sink);

	job.count = count;
	job.paths = BD_PATHS(dir_fd, paths);
	return bd_engine_run(&job, options);
}

int batchdev_read_many(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		       batchdev_receiver *receive, void *context,
		       const struct batchdev_options *options)
{
	const struct bd_sink sink = { .receive = receive, .context = context };

	return receive ? bd_read_files(dir_fd, paths, count, max_size, &sink, options) : -EINVAL;
}
