// SPDX-License-Identifier: MIT
/*
 * Writing files. A row of the batch takes one file from open to close, and rename.
 * A failure or a short write ends the batch, so that this file is cleared away, or
 * carried on by the next batch's first row, before another is touched.
 */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>

#include "parent.h"
#include "shortcut.h"

#define MOST_ROWS 128
#define MOST_SYNCED_ROWS 16
#define MOST_OPS_PER_ROW 9
#define NO_OP UINT32_MAX

struct row {
	/* Where its ops are in the batch. A row that was refused has none. */
	uint32_t open, write, close, end;
	int refusal;
};

/* What an atomic write needs for each row. */
struct replacements {
	struct batchdev_stat old[MOST_ROWS];
	char temporary[MOST_ROWS][PATH_MAX];
};

struct writer {
	int dir_fd;
	const struct batchdev_file *files;
	mode_t mode;
	bool syncs;
	int *errors;
	const struct batchdev_options *options;
	struct batchdev_batch *batch;
	/* NULL unless atomic. */
	struct replacements *replacements;
	uint64_t salt;
	/* The file in hand: whether it was created, its descriptor or -1, and how much it holds. */
	size_t next;
	bool started;
	int fd;
	size_t written;
	struct row rows[MOST_ROWS];
	/* Used unless atomic. */
	struct bd_shortcuts shortcuts;
	struct bd_place places[MOST_ROWS];
};

static uint32_t add_step(struct writer *writer, struct batchdev_op op)
{
	if (!(op.flags & BATCHDEV_OP_MAY_FAIL))
		op.skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	return bd_job_add(writer->batch, op);
}

/* Add an op whose first argument is the row's descriptor. */
static inline uint32_t add_on_file(struct writer *writer, const struct row *row,
				   struct batchdev_op op)
{
	op.references = row->open != NO_OP;
	op.args[0] = op.references ? writer->batch->count - row->open : (uint32_t)writer->fd;
	return add_step(writer, op);
}

static void add_open(struct writer *writer, struct row *row, struct bd_place place, int flags,
		     mode_t mode)
{
	row->open =
		bd_job_add(writer->batch,
			   BD_JOB_CALL(openat, place.dir_fd, (uintptr_t)place.path,
				       flags | O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, mode));
}

static void add_chown(struct writer *writer, const struct row *row, uid_t owner, gid_t group)
{
	struct batchdev_op op = BD_JOB_CALL(fchown, 0, owner, group);

	op.flags |= BATCHDEV_OP_MAY_FAIL;
	add_on_file(writer, row, op);
}

/* Create the temporary file, or return why the path can't be replaced. */
static int add_temporary(struct writer *writer, struct row *row, const char *name,
			 const struct batchdev_stat *old)
{
	const struct bd_place place = { writer->dir_fd, name };

	if (old->error == -ENOENT) {
		add_open(writer, row, place, O_EXCL, writer->mode);
		return 0;
	}
	if (old->error)
		return old->error;
	if (!S_ISREG(old->status.st_mode))
		return S_ISDIR(old->status.st_mode) ? -EISDIR : -EINVAL;

	/* Private until it has the right group, and ours until it has its permissions. */
	add_open(writer, row, place, O_EXCL, S_IRUSR | S_IWUSR);
	add_chown(writer, row, -1, old->status.st_gid);
	add_on_file(writer, row, BD_JOB_CALL(fchmod, 0, old->status.st_mode & ACCESSPERMS));
	add_chown(writer, row, old->status.st_uid, -1);
	return 0;
}

/* Returns how many bytes the row writes. */
static size_t add_row(struct writer *writer, size_t place)
{
	const struct batchdev_file *file = &writer->files[writer->next + place];
	const bool resumes = place == 0 && writer->started;
	const size_t written = resumes ? writer->written : 0, left = file->size - written;
	char *temporary = writer->replacements ? writer->replacements->temporary[place] : NULL;
	struct row *row = &writer->rows[place];

	*row = (struct row){ .open = NO_OP, .write = NO_OP };
	if (temporary &&
	    !bd_parent_name_temporary(temporary, file->path, writer->salt + writer->next + place))
		row->refusal = -ENAMETOOLONG;
	else if (temporary && !resumes)
		row->refusal =
			add_temporary(writer, row, temporary, &writer->replacements->old[place]);
	else if (!resumes)
		add_open(writer, row, writer->places[place], O_TRUNC, writer->mode);
	if (row->refusal)
		return 0;

	if (left) {
		row->write = add_on_file(writer, row,
					 BD_JOB_CALL(write, 0, (uintptr_t)file->data + written,
						     bd_job_min(left, BD_JOB_PIECE)));
		add_step(writer, (struct batchdev_op){ .nr = BATCHDEV_NR_SUB,
						       .references = 1,
						       .args = { 1, left } });
	}
	if (writer->syncs)
		add_on_file(writer, row, BD_JOB_CALL(fsync, 0));
	row->close = add_on_file(writer, row, (struct batchdev_op){ .nr = SYS_close });
	if (temporary)
		add_step(writer, BD_JOB_CALL(renameat2, writer->dir_fd, (uintptr_t)temporary,
					     writer->dir_fd, (uintptr_t)file->path, 0));
	row->end = writer->batch->count;
	if (!resumes)
		writer->batch->ops[row->open].skip[BATCHDEV_JUMP_FAILED] = row->end - row->open - 1;
	return left;
}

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
	const int error = failure_of(writer, row);

	if (row->open != NO_OP) {
		writer->started = true;
		writer->fd = (int)results[row->open].value;
		writer->written = 0;
	}
	if (results[row->close].status != BATCHDEV_STATUS_NOT_RUN)
		writer->fd = -1;
	if (row->write != NO_OP && results[row->write].status == BATCHDEV_STATUS_OK)
		writer->written += results[row->write].value;
	if (!error)
		return;
	clear_away(writer);
	/* Only close gives EINTR, and it has closed. An atomic write takes no chance: it starts
	 * over. */
	if (error != -EINTR)
		conclude(writer, error);
	else if (!writer->replacements)
		conclude(writer, 0);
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

/* Learn what the next rows need before their ops are built. This may make them fewer. */
static int look_ahead(struct writer *writer, size_t *rows)
{
	const char *paths[MOST_ROWS];

	for (size_t place = 0; place < *rows; place++)
		paths[place] = writer->files[writer->next + place].path;
	if (writer->replacements)
		return batchdev_stat_many(writer->dir_fd, paths, *rows, 0,
					  writer->replacements->old, writer->options);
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
		bytes += add_row(writer, rows);
	error = bd_job_run(writer->batch, writer->options);
	for (size_t place = 0; place < rows && !*ended_early; place++)
		*ended_early = !settle(writer, &writer->rows[place]);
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
