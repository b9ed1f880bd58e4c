// SPDX-License-Identifier: MIT
/*
 * Writing files. A row takes one file from open to close, and rename. A failure or a short
 * write ends the batch, so that this file is cleared away, or carried on by the next chunk's
 * first row, before another is touched.
 */

#include <sys/random.h>

#include "base/thread.h"
#include "engine/engine.h"
#include "write_flush.h"
#include "write_replace.h"

#define MOST_ROWS 128
#define MOST_SYNCED_ROWS 16
#define MOST_OPS_PER_ROW 12
#define MOST_INTERRUPTED_CLOSES 8

struct request {
	const struct batchdev_file *files;
	mode_t mode;
	bool is_atomic, syncs;
	/* Makes the temporary names this job's own. */
	uint64_t salt;
	int *errors;
};

struct writer {
	/* While chunk->resumes, the file in hand: its descriptor or -1, and how much it holds. */
	int fd;
	size_t written;
	int interrupted_closes;
	size_t bytes_in_chunk;
	struct bd_write_row rows[MOST_ROWS];
};

static void prepare(struct bd_chunk *chunk)
{
	const struct request *request = chunk->context;
	struct writer *writer = chunk->state;

	writer->bytes_in_chunk = 0;
	if (request->is_atomic)
		bd_replace_prepare(chunk, request->salt);
}

static inline bool emit(struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;
	const struct batchdev_file *file = &request->files[chunk->first + row];
	struct writer *writer = chunk->state;
	struct bd_write_row *ops = &writer->rows[row];
	struct bd_lane *lane = chunk->lane;
	const bool resumes = row == 0 && chunk->resumes;
	const size_t written = resumes ? writer->written : 0, left = file->size - written;

	*ops = (struct bd_write_row){ .open = BD_NO_OP, .chmod = BD_NO_OP, .write = BD_NO_OP };
	if (!resumes)
		bd_add_stop_check(chunk);
	if (resumes)
		ops->fd = writer->fd;
	else if (!request->is_atomic)
		bd_write_add_open(lane, ops, chunk->places[row], O_TRUNC, request->mode);
	else if ((ops->refusal = bd_replace_add_open(chunk, row, ops, request->mode)))
		return !chunk->failed;

	if (left) {
		ops->write = bd_write_add_on_file(
			lane, ops,
			BD_CALL(write, 0, (uintptr_t)file->data + written, bd_min(left, BD_PIECE)));
		bd_write_add(lane, (struct batchdev_op){ .nr = BATCHDEV_NR_SUB,
							 .references = 1,
							 .args = { 1, left } });
	}
	if (request->syncs)
		bd_write_add_on_file(lane, ops, BD_CALL(fsync, 0));
	ops->close = bd_write_add_on_file(lane, ops, (struct batchdev_op){ .nr = SYS_close });
	if (request->is_atomic)
		bd_replace_add_rename(chunk, row);
	ops->end = lane->batch->count;
	if (!resumes)
		lane->batch->ops[ops->open].skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	/* A directory's flush may fail too, and must do so before the next directory is touched. */
	if (request->syncs && chunk->failed && row + 1 < chunk->rows &&
	    !bd_shares_parent(&chunk->job->paths, chunk->first + row + 1))
		return false;
	return (writer->bytes_in_chunk += left) < BD_PIECE;
}

/* Leave nothing of the file in hand open, and no temporary file. */
static void clear_away(struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;
	struct writer *writer = chunk->state;

	if (chunk->resumes && writer->fd >= 0)
		bd_close(writer->fd);
	if (chunk->resumes && request->is_atomic)
		bd_replace_discard(chunk->job, chunk->first + row, request->salt);
	chunk->resumes = false;
}

static inline void record(struct bd_chunk *chunk, size_t row, int error)
{
	const struct request *request = chunk->context;
	struct writer *writer = chunk->state;

	request->errors[chunk->first + row] = error;
	chunk->resumes = false;
	writer->interrupted_closes = 0;
	if (error)
		bd_item_failed(chunk);
}

/* The errno of the op that ended the batch in this row, or 0 if none failed. */
static int failure_of(const struct batchdev_batch *batch, const struct bd_write_row *ops)
{
	for (uint32_t op = ops->open == BD_NO_OP ? 0 : ops->open; op < ops->end; op++) {
		if (batch->results[op].status == BATCHDEV_STATUS_FAILED &&
		    !(batch->ops[op].flags & BATCHDEV_OP_MAY_FAIL))
			return (int)batch->results[op].value;
	}
	/* A device that takes nothing would be asked for ever. */
	return ops->write != BD_NO_OP && batch->results[ops->write].value == 0 ? -EIO : 0;
}

/* Take in hand the file at which the batch ended. Returns its error so far. */
static int take_up(struct bd_chunk *chunk, size_t row)
{
	struct writer *writer = chunk->state;
	const struct bd_write_row *ops = &writer->rows[row];
	const struct batchdev_result *results = chunk->lane->batch->results;

	if (ops->open != BD_NO_OP) {
		chunk->resumes = true;
		writer->fd = (int)results[ops->open].value;
		writer->written = 0;
	}
	if (ops->chmod != BD_NO_OP && results[ops->chmod].status != BATCHDEV_STATUS_OK)
		return bd_replace_inherit(chunk, row, writer->fd);
	if (results[ops->close].status != BATCHDEV_STATUS_NOT_RUN)
		writer->fd = -1;
	if (ops->write != BD_NO_OP && results[ops->write].status == BATCHDEV_STATUS_OK)
		writer->written += results[ops->write].value;
	return failure_of(chunk->lane->batch, ops);
}

static enum bd_outcome settle_last(struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;
	struct writer *writer = chunk->state;
	const int error = take_up(chunk, row);

	if (!error)
		return BD_UNFINISHED;
	/* Clearing away may be slow, and the other threads should not go on meanwhile. */
	if (error != -EINTR)
		bd_item_failed(chunk);
	clear_away(chunk, row);
	/* Only close gives EINTR, and it has closed. An atomic write takes no chance on that. */
	if (error != -EINTR)
		record(chunk, row, error);
	else if (request->is_atomic && ++writer->interrupted_closes < MOST_INTERRUPTED_CLOSES)
		return BD_UNFINISHED;
	else
		record(chunk, row, request->is_atomic ? -EIO : 0);
	return BD_DONE_LAST;
}

static inline enum bd_outcome settle(struct bd_chunk *chunk, size_t row)
{
	const struct bd_write_row *ops = &((struct writer *)chunk->state)->rows[row];
	const struct batchdev_result *results = chunk->lane->batch->results;

	if (ops->refusal || results[ops->end - 1].status == BATCHDEV_STATUS_OK)
		record(chunk, row, ops->refusal);
	else if (ops->open == BD_NO_OP || results[ops->open].status == BATCHDEV_STATUS_OK)
		return settle_last(chunk, row);
	else if (results[ops->open].status == BATCHDEV_STATUS_FAILED &&
		 !bd_await_descriptor(chunk, row, results[ops->open].value))
		record(chunk, row, (int)results[ops->open].value);
	else
		return BD_UNFINISHED;
	return BD_DONE;
}

BD_JOB_ROWS(write_rows, emit, settle)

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
	const struct request *request = chunk->context;
	const struct writer *writer = chunk->state;
	struct stat status;

	if (chunk->resumes && !request->is_atomic && writer->fd >= 0 &&
	    !fstat(writer->fd, &status) && S_ISREG(status.st_mode))
		write_rest(chunk);
	clear_away(chunk, 0);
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
	struct request request = { .files = files,
				   .mode = mode,
				   .is_atomic = flags & BATCHDEV_WRITE_ATOMIC,
				   .syncs = flags & BATCHDEV_WRITE_FSYNC,
				   .errors = errors };
	const struct bd_job job = {
		.run_rows = write_rows,
		.prepare = prepare,
		.conclude = conclude,
		.finish = finish,
		.most_rows = request.syncs ? MOST_SYNCED_ROWS : MOST_ROWS,
		.ops_per_row = MOST_OPS_PER_ROW,
		.state_size = sizeof(struct writer),
		.room_per_row = request.is_atomic ? sizeof(struct bd_replacement) : 0,
		.takes_shortcuts = !request.is_atomic,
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
	if (request.is_atomic && getrandom(&request.salt, sizeof(request.salt), 0) < 0)
		return -errno;
	return bd_engine_run(&job, options);
}
