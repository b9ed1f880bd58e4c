// SPDX-License-Identifier: MIT
/*
 * Writing files. A row takes one file from open to close. A failure or a short write ends the
 * batch, so that this file is closed, or carried on by the next chunk's first row, before another
 * is touched. An atomic write has steps that depend on each other, and makes its calls one by one.
 */

#include "base/thread.h"
#include "engine/engine.h"
#include "write_flush.h"
#include "write_replace.h"

#define MOST_ROWS 128
#define MOST_SYNCED_ROWS 16
#define MOST_OPS_PER_ROW 6
#define NO_OP UINT32_MAX

struct request {
	const struct batchdev_file *files;
	mode_t mode;
	bool syncs;
	int *errors;
};

struct row {
	/* Where its ops are in the batch. With no open op, it uses the descriptor in hand. */
	uint32_t open, write, close;
};

struct writer {
	/* While chunk->resumes, the file in hand: its descriptor or -1, and how much it holds. */
	int fd;
	size_t written;
	size_t bytes_in_chunk;
	struct row rows[MOST_ROWS];
};

/* Any op that fails ends the batch. */
static inline uint32_t add(struct bd_executor *executor, struct batchdev_op op)
{
	op.skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	return bd_executor_add(executor, op);
}

/* Add an op whose first argument is the row's descriptor. */
static inline uint32_t add_on_file(struct bd_chunk *chunk, const struct row *ops,
				   struct batchdev_op op)
{
	op.references = ops->open != NO_OP;
	op.args[0] = op.references ? chunk->executor->batch->count - ops->open
				   : (uint32_t)((struct writer *)chunk->state)->fd;
	return add(chunk->executor, op);
}

/* A directory's flush may fail too, and must do so before the next directory is touched. */
static inline bool waits_for_flush(const struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;

	return request->syncs && chunk->failed && row + 1 < chunk->rows &&
	       !bd_shares_parent(&chunk->job->paths, chunk->first + row + 1);
}

static inline bool prep(struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;
	const struct batchdev_file *file = &request->files[chunk->first + row];
	const struct bd_place place = chunk->places[row];
	struct writer *writer = chunk->state;
	struct row *ops = &writer->rows[row];
	const bool resumes = row == 0 && chunk->resumes;
	const size_t written = resumes ? writer->written : 0, left = file->size - written;

	*ops = (struct row){ .open = NO_OP, .write = NO_OP };
	if (!resumes) {
		bd_add_stop_check(chunk);
		ops->open = add(chunk->executor,
				BD_CALL(openat, place.dir_fd, (uintptr_t)place.path,
					O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY,
					request->mode));
	}
	if (left) {
		ops->write = add_on_file(
			chunk, ops,
			BD_CALL(write, 0, (uintptr_t)file->data + written, bd_min(left, BD_PIECE)));
		add(chunk->executor, (struct batchdev_op){ .nr = BATCHDEV_NR_SUB,
							   .references = 1,
							   .args = { 1, left } });
	}
	if (request->syncs)
		add_on_file(chunk, ops, BD_CALL(fsync, 0));
	ops->close = add_on_file(chunk, ops, (struct batchdev_op){ .nr = SYS_close });
	writer->bytes_in_chunk = (row ? writer->bytes_in_chunk : 0) + left;
	return !waits_for_flush(chunk, row) && writer->bytes_in_chunk < BD_PIECE;
}

static void close_in_hand(struct bd_chunk *chunk)
{
	const struct writer *writer = chunk->state;

	if (chunk->resumes)
		bd_close(writer->fd);
	chunk->resumes = false;
}

static inline void record(struct bd_chunk *chunk, size_t row, int error)
{
	const struct request *request = chunk->context;

	request->errors[chunk->first + row] = error;
	chunk->resumes = false;
	if (error)
		bd_item_failed(chunk);
}

/* The errno of the op that ended the batch in this row, or 0 if none failed. */
static int failure_of(const struct batchdev_batch *batch, const struct row *ops)
{
	for (uint32_t op = ops->open == NO_OP ? 0 : ops->open; op <= ops->close; op++) {
		if (batch->results[op].status == BATCHDEV_STATUS_FAILED)
			return (int)batch->results[op].value;
	}
	/* A device that takes nothing would be asked for ever. */
	return ops->write != NO_OP && batch->results[ops->write].value == 0 ? -EIO : 0;
}

/* Take in hand the file at which the batch ended. Returns its error so far. */
static int take_up(struct bd_chunk *chunk, size_t row)
{
	struct writer *writer = chunk->state;
	const struct row *ops = &writer->rows[row];
	const struct batchdev_result *results = chunk->executor->batch->results;

	if (ops->open != NO_OP) {
		chunk->resumes = true;
		writer->fd = (int)results[ops->open].value;
		writer->written = 0;
	}
	if (results[ops->close].status != BATCHDEV_STATUS_NOT_RUN)
		writer->fd = -1;
	if (ops->write != NO_OP && results[ops->write].status == BATCHDEV_STATUS_OK)
		writer->written += results[ops->write].value;
	return failure_of(chunk->executor->batch, ops);
}

static enum bd_outcome complete_last(struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;
	const struct writer *writer = chunk->state;
	const int error = take_up(chunk, row);

	if (!error)
		return BD_UNFINISHED;

	/* An interrupted close has closed, but without fsync the data may not have arrived. */
	const bool is_safe = error == -EINTR && writer->fd < 0 && request->syncs;

	/* Closing may be slow, and the other threads should not go on meanwhile. */
	if (!is_safe)
		bd_item_failed(chunk);
	close_in_hand(chunk);
	record(chunk, row, is_safe ? 0 : error);
	return BD_DONE_LAST;
}

static inline enum bd_outcome complete(struct bd_chunk *chunk, size_t row)
{
	const struct row *ops = &((struct writer *)chunk->state)->rows[row];
	const struct batchdev_result *results = chunk->executor->batch->results;

	if (results[ops->close].status == BATCHDEV_STATUS_OK)
		record(chunk, row, 0);
	else if (ops->open == NO_OP || results[ops->open].status == BATCHDEV_STATUS_OK)
		return complete_last(chunk, row);
	else if (results[ops->open].status == BATCHDEV_STATUS_FAILED &&
		 !bd_await_descriptor(chunk, row, results[ops->open].value))
		record(chunk, row, (int)results[ops->open].value);
	else
		return BD_UNFINISHED;
	return BD_DONE;
}

BD_JOB_ROWS(write_rows, prep, complete)

static void replace_rows(struct bd_chunk *chunk)
{
	const struct request *request = chunk->context;
	struct bd_copier *copier = (void *)chunk->scratch;

	bd_copier_init(copier, chunk->executor);
	chunk->outcome = BD_DONE;
	for (chunk->completed = 0; chunk->completed < chunk->rows && !bd_job_is_stopped(chunk);) {
		const size_t row = chunk->completed;
		const int error = bd_write_atomically(copier, chunk->job->paths.dir_fd,
						      &request->files[chunk->first + row],
						      request->mode, request->syncs);

		if ((chunk->error = copier->error) || bd_await_descriptor(chunk, row, error))
			return;
		record(chunk, chunk->completed++, error);
		if (waits_for_flush(chunk, row))
			return;
	}
}

static void conclude(struct bd_chunk *chunk)
{
	const struct request *request = chunk->context;

	if (request->syncs)
		bd_flush_directories(chunk, request->errors);
}

/*
 * The job was abandoned, but a regular file has lost its old contents and should get all the new.
 * The signal that stops a thread is held off. Any other may still cut a stalled write short.
 */
static void write_rest(struct bd_chunk *chunk)
{
	const struct request *request = chunk->context;
	const struct batchdev_file *file = &request->files[chunk->first];
	struct writer *writer = chunk->state;
	sigset_t before;
	long result = 1;

	bd_thread_defer_interrupts(&before);
	while (result > 0 && writer->written < file->size) {
		result =
			bd_syscall3(SYS_write, writer->fd, (long)file->data + (long)writer->written,
				    (long)(file->size - writer->written));
		writer->written += result > 0 ? result : 0;
	}

	const long closed = bd_syscall3(SYS_close, writer->fd, 0, 0);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	writer->fd = -1;
	if (result > 0 && !closed && !request->syncs)
		request->errors[chunk->first] = 0;
}

static void finish(struct bd_chunk *chunk)
{
	const struct writer *writer = chunk->state;
	struct stat status;

	if (chunk->resumes && writer->fd >= 0 && !fstat(writer->fd, &status) &&
	    S_ISREG(status.st_mode))
		write_rest(chunk);
	close_in_hand(chunk);
}

static bool are_valid(const struct batchdev_file *files, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!files || !files[i].path || (files[i].size && !files[i].data) ||
		    files[i].size > SSIZE_MAX)
			return false;
	}
	return true;
}

int batchdev_write_many(int dir_fd, const struct batchdev_file *files, size_t count, mode_t mode,
			unsigned int flags, int *errors, const struct batchdev_options *options)
{
	const bool is_atomic = flags & BATCHDEV_WRITE_ATOMIC;
	struct request request = { .files = files,
				   .mode = mode,
				   .syncs = flags & BATCHDEV_WRITE_FSYNC,
				   .errors = errors };
	const struct bd_job job = {
		.run_rows = is_atomic ? replace_rows : write_rows,
		.conclude = conclude,
		.finish = finish,
		.most_rows = request.syncs ? MOST_SYNCED_ROWS : MOST_ROWS,
		.ops_per_row = MOST_OPS_PER_ROW,
		.state_size = sizeof(struct writer),
		.scratch = is_atomic ? sizeof(struct bd_copier) : 0,
		.caches_dirfds = !is_atomic,
		.changes_directories = true,
		.can_overwrite = true,
		.opens_files = true,
		.count = count,
		.paths = { dir_fd, files ? &files->path : NULL, sizeof(*files) },
		.context = &request,
	};

	if (!are_valid(files, count) || (count && !errors) ||
	    (flags & ~(BATCHDEV_WRITE_ATOMIC | BATCHDEV_WRITE_FSYNC)))
		return -EINVAL;
	for (size_t i = 0; i < count; i++)
		errors[i] = -ECANCELED;
	return bd_engine_run(&job, options);
}
