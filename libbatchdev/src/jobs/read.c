// SPDX-License-Identifier: MIT
/*
 * Reading files whole. A row of the batch is open, read, read, close. If the second
 * read gives more than 0, the batch ends with that file open, and it is finished
 * before the next is touched. So nothing is read twice, which a FIFO would not forgive.
 */

#include "read.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "shortcut.h"

#define MOST_ROWS 64
/* Not more: /proc/sys allocates and clears as much as a read asks for. */
#define SLOT_SIZE ((size_t)32 << 10)
/* Or the starts of all slots would compete for the same few lines of cache. */
#define SLOT_STRIDE (SLOT_SIZE + 576)

enum {
	OP_OPEN,
	OP_READ,
	MOST_OPS_PER_ROW = 5
};

struct reader {
	struct bd_shortcuts shortcuts;
	const char *const *paths;
	size_t max_size;
	const struct bd_sink *sink;
	const struct batchdev_options *options;
	struct batchdev_batch *batch;
	size_t ops_per_row;
	size_t next;
	/* Where every second read goes, followed by a slot for each row's first. */
	char *spill;
	/* For longer files, kept from one to the next. */
	char *buffer;
	size_t buffer_size;
};

/* A longer file, in the reader's buffer or in room that the sink lent. */
struct contents {
	char *data;
	size_t size;
	size_t capacity;
};

static char *slot_of(const struct reader *reader, size_t row)
{
	return reader->spill + (1 + row) * SLOT_STRIDE;
}

static void add_row(const struct reader *reader, size_t row, struct bd_place place)
{
	struct batchdev_batch *batch = reader->batch;
	const uint32_t to_open = reader->ops_per_row - 1;
	struct batchdev_op op;

	bd_job_add(batch, BD_JOB_CALL(openat, place.dir_fd, (uintptr_t)place.path,
				      O_RDONLY | O_CLOEXEC | O_NOCTTY));

	op = BD_JOB_CALL(read, 1, (uintptr_t)slot_of(reader, row), SLOT_SIZE);
	op.references = 1;
	op.skip[BATCHDEV_JUMP_FAILED] = op.skip[BATCHDEV_JUMP_ZERO] = to_open - 2;
	bd_job_add(batch, op);

	/* Don't wait for more from a pipe that has given too much already. */
	if (reader->ops_per_row == MOST_OPS_PER_ROW)
		bd_job_add(batch, (struct batchdev_op){ .nr = BATCHDEV_NR_SUB,
							.references = 2,
							.skip[BATCHDEV_JUMP_FAILED] = 1,
							.args = { reader->max_size, 1 } });

	op = BD_JOB_CALL(read, to_open - 1, (uintptr_t)reader->spill, SLOT_SIZE);
	op.references = 1;
	op.skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST;
	bd_job_add(batch, op);

	bd_job_add(batch,
		   (struct batchdev_op){ .nr = SYS_close, .references = 1, .args = { to_open } });
}

/* Move the contents into the reader's own buffer, with at least this capacity. */
static bool move_to_buffer(struct reader *reader, struct contents *contents, size_t capacity)
{
	const bool is_lent = contents->data && contents->data != reader->buffer;

	if (capacity > reader->buffer_size) {
		char *buffer = realloc(reader->buffer, capacity);

		if (!buffer)
			return false;
		reader->buffer = buffer;
		reader->buffer_size = capacity;
	}
	if (is_lent)
		memcpy(reader->buffer, contents->data, contents->size);
	contents->data = reader->buffer;
	contents->capacity = reader->buffer_size;
	return true;
}

static bool append(struct reader *reader, struct contents *contents, const char *data, size_t size)
{
	if (size > contents->capacity - contents->size &&
	    !move_to_buffer(reader, contents, 2 * (contents->size + size)))
		return false;
	memcpy(contents->data + contents->size, data, size);
	contents->size += size;
	return true;
}

/* st_size is only a guess: a pseudo-file's is wrong, and any file may change. */
static bool make_room(struct reader *reader, struct contents *contents, int fd, size_t so_far)
{
	const struct bd_sink *sink = reader->sink;
	struct stat status;

	if (fstat(fd, &status) || (size_t)status.st_size < so_far ||
	    (size_t)status.st_size > reader->max_size)
		return move_to_buffer(reader, contents, 2 * so_far);
	contents->capacity = status.st_size;
	if (sink->lend)
		contents->data = sink->lend(sink->context, contents->capacity);
	return contents->data || move_to_buffer(reader, contents, contents->capacity);
}

/* Returns the job's error. *result is 0 at the end of the file, or the file's error. */
static int read_to_end(struct reader *reader, struct contents *contents, int fd, int64_t *result)
{
	while (contents->size <= reader->max_size) {
		const size_t room = contents->capacity - contents->size;
		const bool spills = room < SLOT_SIZE;
		const char *to = spills ? reader->spill : contents->data + contents->size;
		const size_t size = spills ? SLOT_SIZE : bd_job_min(room, BD_JOB_PIECE);
		const int error =
			bd_job_run_one(reader->batch, BD_JOB_CALL(read, fd, (uintptr_t)to, size),
				       result, reader->options);

		if (error || *result <= 0)
			return error;
		if (!spills) {
			contents->size += *result;
		} else if (!append(reader, contents, to, *result)) {
			*result = -ENOMEM;
			return 0;
		}
	}
	*result = -EFBIG;
	return 0;
}

static int deliver(struct reader *reader, const char *data, int64_t size)
{
	const struct bd_sink *sink = reader->sink;

	if (size > 0 && (size_t)size > reader->max_size)
		size = -EFBIG;
	return sink->receive(sink->context, reader->next++, size < 0 ? NULL : data, size);
}

/* Finish the file that ended the batch, from what its two reads gave. */
static int finish_file(struct reader *reader, int fd, const char *slot, size_t first, size_t second)
{
	struct contents contents = { 0 };
	int64_t result = -ENOMEM;
	int error = 0;

	if (make_room(reader, &contents, fd, first + second) &&
	    append(reader, &contents, slot, first) &&
	    append(reader, &contents, reader->spill, second))
		error = read_to_end(reader, &contents, fd, &result);
	if (error)
		return error;
	return deliver(reader, contents.data, result < 0 ? result : (int64_t)contents.size);
}

/* The size or errno of a row that ran to its end. */
static int64_t outcome_of(const struct batchdev_result *row, const struct batchdev_result *again)
{
	if (row[OP_OPEN].value < 0)
		return row[OP_OPEN].value;
	return again->status == BATCHDEV_STATUS_FAILED ? again->value : row[OP_READ].value;
}

static int read_chunk(struct reader *reader, size_t most_rows, bool *ended_early)
{
	struct bd_place places[MOST_ROWS];
	const size_t rows = bd_shortcuts_plan(&reader->shortcuts, reader->paths + reader->next,
					      most_rows, places);

	batchdev_clear(reader->batch);
	for (size_t row = 0; row < rows; row++)
		add_row(reader, row, places[row]);

	int error = bd_job_run(reader->batch, reader->options);

	/* Even after an error, go on to the row that may have its file open. */
	for (size_t row = 0; row < rows; row++) {
		const struct batchdev_result *results =
			reader->batch->results + row * reader->ops_per_row;
		const struct batchdev_result *closed = results + reader->ops_per_row - 1;
		const struct batchdev_result *again = closed - 1;

		if (results[OP_OPEN].status == BATCHDEV_STATUS_OK &&
		    closed->status == BATCHDEV_STATUS_NOT_RUN) {
			const int fd = (int)results[OP_OPEN].value;

			if (!error)
				error = finish_file(reader, fd, slot_of(reader, row),
						    results[OP_READ].value, again->value);
			bd_job_close(fd);
			*ended_early = true;
			break;
		}
		if (!error)
			error = deliver(reader, slot_of(reader, row), outcome_of(results, again));
	}
	return error;
}

int bd_read_files(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		  const struct bd_sink *sink, const struct batchdev_options *options)
{
	if (!count)
		return 0;

	size_t rows = bd_job_min(count, MOST_ROWS);
	const size_t most_rows = rows;
	struct reader reader = {
		.shortcuts.dir_fd = dir_fd,
		.paths = paths,
		.max_size = max_size,
		.sink = sink,
		.options = options,
		.batch = bd_job_new_batch(rows * MOST_OPS_PER_ROW),
		.ops_per_row = max_size < SLOT_SIZE ? MOST_OPS_PER_ROW : MOST_OPS_PER_ROW - 1,
		.spill = malloc((1 + rows) * SLOT_STRIDE),
	};
	int error = reader.batch && reader.spill ? 0 : -ENOMEM;

	while (!error && reader.next < count) {
		bool ended_early = false;

		error = read_chunk(&reader, bd_job_min(rows, count - reader.next), &ended_early);
		rows = bd_job_next_rows(rows, ended_early, most_rows);
	}
	bd_shortcuts_close(&reader.shortcuts);
	free(reader.buffer);
	free(reader.spill);
	batchdev_free(reader.batch);
	return error;
}

int batchdev_read_many(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		       batchdev_receiver *receive, void *context,
		       const struct batchdev_options *options)
{
	const struct bd_sink sink = { .receive = receive, .context = context };

	if (!bd_job_has_paths(paths, count) || !receive)
		return -EINVAL;
	return bd_read_files(dir_fd, paths, count, max_size, &sink, options);
}
