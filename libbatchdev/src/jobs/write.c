// SPDX-License-Identifier: MIT
/* Running the rows that write files, and settling what became of each. */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>

#include "writer.h"

#define MOST_INTERRUPTED_CLOSES 8

/* Leave nothing of the file in hand open, and no temporary file. */
static void clear_away(struct writer *writer)
{
	char temporary[PATH_MAX];

	if (writer->fd >= 0)
		bd_job_close(writer->fd);
	if (writer->started && writer->replacements &&
	    bd_parent_name_temporary(temporary, writer->files[writer->next].path,
				     writer->salt + writer->next))
		unlinkat(writer->dir_fd, temporary, 0);
	writer->started = false;
	writer->fd = -1;
}

static void conclude(struct writer *writer, int error)
{
	writer->errors[writer->next++] = error;
	writer->interrupted_closes = 0;
	writer->started = false;
	writer->fd = -1;
}

/* The errno of the op that ended the batch in this row, or 0 if none failed. */
static int failure_of(const struct writer *writer, const struct row *row)
{
	const struct batchdev_batch *batch = writer->batch;

	for (uint32_t op = row->open == NO_OP ? 0 : row->open; op < row->end; op++) {
		if (batch->results[op].status == BATCHDEV_STATUS_FAILED &&
		    !(batch->ops[op].flags & BATCHDEV_OP_MAY_FAIL))
			return (int)batch->results[op].value;
	}
	/* A device that takes nothing would be asked for ever. */
	return row->write != NO_OP && batch->results[row->write].value == 0 ? -EIO : 0;
}

/* Take up the row in which the batch ended. */
static void settle_unfinished(struct writer *writer, const struct row *row)
{
	const struct batchdev_result *results = writer->batch->results;
	int error = failure_of(writer, row);

	if (row->open != NO_OP) {
		writer->started = true;
		writer->fd = (int)results[row->open].value;
		writer->written = 0;
	}
	if (results[row->close].status != BATCHDEV_STATUS_NOT_RUN)
		writer->fd = -1;
	if (row->write != NO_OP && results[row->write].status == BATCHDEV_STATUS_OK)
		writer->written += results[row->write].value;
	if (row->chmod != NO_OP && results[row->chmod].status != BATCHDEV_STATUS_OK) {
		const struct bd_old_file old = {
			writer->dir_fd, writer->files[writer->next].path,
			&writer->replacements->old[row - writer->rows].status
		};

		if (!writer->stopped)
			writer->stopped = bd_inherit(writer->fd, &old, &error, writer->batch,
						     writer->options);
		if (writer->stopped)
			return;
	}
	if (!error)
		return;
	clear_away(writer);
	/* Only close gives EINTR, and it has closed. An atomic write takes no chance: it starts
	 * over. */
	if (error != -EINTR)
		conclude(writer, error);
	else if (!writer->replacements)
		conclude(writer, 0);
	else if (++writer->interrupted_closes == MOST_INTERRUPTED_CLOSES)
		conclude(writer, -EIO);
}

/* Returns whether the batch went on past this row. */
static bool settle(struct writer *writer, const struct row *row)
{
	const struct batchdev_result *results = writer->batch->results;
	const struct batchdev_result *opened = row->open == NO_OP ? NULL : &results[row->open];

	if (row->refusal) {
		conclude(writer, row->refusal);
	} else if (results[row->end - 1].status == BATCHDEV_STATUS_OK) {
		conclude(writer, 0);
	} else if (opened && opened->status == BATCHDEV_STATUS_FAILED) {
		conclude(writer, (int)opened->value);
	} else {
		if (!opened || opened->status == BATCHDEV_STATUS_OK)
			settle_unfinished(writer, row);
		return false;
	}
	return true;
}

static int look_at_old_files(struct writer *writer, const char *const *paths, size_t rows)
{
	struct replacements *replacements = writer->replacements;
	int error = batchdev_stat_many(writer->dir_fd, paths, rows, 0, replacements->old,
				       writer->options);

	for (size_t place = 0; !error && place < rows; place++) {
		const struct batchdev_stat *old = &replacements->old[place];
		struct batchdev_stat link = { 0 };

		if (!S_ISREG(old->status.st_mode) && old->error != -ENOENT)
			error = batchdev_stat_many(writer->dir_fd, &paths[place], 1,
						   AT_SYMLINK_NOFOLLOW, &link, writer->options);
		replacements->is_link[place] = S_ISLNK(link.status.st_mode);
	}
	return error;
}

/* Learn what the next rows need before their ops are built. This may make them fewer. */
static int look_ahead(struct writer *writer, size_t *rows)
{
	const char *paths[MOST_ROWS];

	for (size_t place = 0; place < *rows; place++)
		paths[place] = writer->files[writer->next + place].path;
	if (writer->replacements)
		return look_at_old_files(writer, paths, *rows);
	*rows = bd_shortcuts_plan(&writer->shortcuts, paths, *rows, writer->places);
	return 0;
}

static int write_chunk(struct writer *writer, size_t most_rows, bool *ended_early)
{
	const size_t first = writer->next;
	size_t rows = 0;
	int error = look_ahead(writer, &most_rows);

	if (error)
		return error;
	batchdev_clear(writer->batch);
	for (size_t bytes = 0; rows < most_rows && bytes < BD_JOB_PIECE; rows++)
		bytes += bd_writer_add_row(writer, rows);
	writer->stopped = bd_job_run(writer->batch, writer->options);
	for (size_t place = 0; place < rows && !*ended_early; place++)
		*ended_early = !settle(writer, &writer->rows[place]);
	error = writer->stopped;
	if (!writer->syncs)
		return error;

	const int sync_error =
		bd_parent_sync(writer->batch, writer->dir_fd, writer->files + first,
			       writer->next - first, writer->errors + first, writer->options);

	return error ? error : sync_error;
}

static int write_all(struct writer *writer, size_t count)
{
	const size_t most_rows = writer->syncs ? MOST_SYNCED_ROWS : MOST_ROWS;
	size_t rows = most_rows;
	int error = 0;

	writer->batch = bd_job_new_batch(bd_job_min(count, most_rows) * MOST_OPS_PER_ROW);
	if (!writer->batch)
		return -ENOMEM;
	while (!error && writer->next < count) {
		bool ended_early = false;

		error = write_chunk(writer, bd_job_min(rows, count - writer->next), &ended_early);
		rows = bd_job_next_rows(rows, ended_early, most_rows);
	}
	clear_away(writer);
	bd_shortcuts_close(&writer->shortcuts);
	batchdev_free(writer->batch);
	return error;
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
	struct writer writer = { .dir_fd = dir_fd,
				 .files = files,
				 .mode = mode,
				 .syncs = flags & BATCHDEV_WRITE_FSYNC,
				 .errors = errors,
				 .options = options,
				 .fd = -1,
				 .shortcuts.dir_fd = dir_fd };

	if (!are_valid(files, count) || (count && !errors) ||
	    (flags & ~(BATCHDEV_WRITE_ATOMIC | BATCHDEV_WRITE_FSYNC)))
		return -EINVAL;
	for (size_t i = 0; i < count; i++)
		errors[i] = -ECANCELED;
	if (flags & BATCHDEV_WRITE_ATOMIC) {
		if (getrandom(&writer.salt, sizeof(writer.salt), 0) < 0)
			return -errno;
		writer.replacements = malloc(sizeof(*writer.replacements));
		if (!writer.replacements)
			return -ENOMEM;
	}

	const int error = write_all(&writer, count);

	free(writer.replacements);
	return error;
}
