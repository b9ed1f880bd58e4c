// SPDX-License-Identifier: MIT
/* Every call uses the files' own positions, since some files have no other. */

#include "contents.h"

#include <sys/ioctl.h>

#include "engine/progress.h"
#include "replace/replace.h"
#include "run/backends.h"

/* FICLONE, whose header clashes with some C libraries'. */
#define CLONE_REQUEST _IOW(0x94, 9, int)
#define BLOCK_UNIT 512

struct transfer {
	struct bd_copier *copier;
	int from, to;
	int64_t at, expected_size;
	bool needs_buffer, has_ended, doubts_holes;
	int64_t counted;
};

static void count_until(struct transfer *transfer, int64_t end)
{
	bd_progress_add(transfer->copier->progress, 0, end - transfer->counted);
	transfer->counted = end;
}

/* The emulator is also the way to live under a filter that kills on ioctl. */
static bool clones(struct bd_copier *copier, const struct bd_file *from, int to)
{
	struct bd_new_files *new = &copier->new_files;

	if (!from->status.st_size ||
	    (new->cannot_clone &&new->cannot_clone_from == from->status.st_dev) ||
	    bd_backend_resolve(copier->executor->options.backend) == BATCHDEV_BACKEND_EMULATOR)
		return false;

	const int result = BD_DO(copier, ioctl, to, CLONE_REQUEST, from->fd);

	new->cannot_clone = result == -EXDEV || result == -EOPNOTSUPP || result == -ENOTTY;
	new->cannot_clone_from = from->status.st_dev;
	return !result;
}

/* Any failure is left to the buffer, which meets it again if it is real. */
static bool moves_in_kernel(struct transfer *transfer, size_t most)
{
	if (transfer->needs_buffer ||
	    transfer->expected_size - transfer->at <= (int64_t)BD_COPY_BUFFER)
		return false;

	const int moved = BD_DO(transfer->copier, copy_file_range, transfer->from, 0, transfer->to,
				0, most, 0);

	transfer->needs_buffer = moved <= 0;
	transfer->at += moved > 0 ? moved : 0;
	return moved > 0;
}

static int fill_buffer(struct transfer *transfer, int64_t end)
{
	struct bd_copier *copier = transfer->copier;
	const int size = BD_DO(copier, read, transfer->from, (uintptr_t)copier->buffer,
			       bd_min(end - transfer->at, BD_COPY_BUFFER));

	transfer->has_ended = !size;
	transfer->at += size > 0 ? size : 0;
	return size;
}

/* Given fill_buffer()'s result. */
static int write_buffer(struct transfer *transfer, int size)
{
	return size < 0 ? size
			: bd_write_all(transfer->copier, transfer->to, transfer->copier->buffer,
				       size);
}

static int move_until(struct transfer *transfer, int64_t end)
{
	int error = 0;

	while (!error && !transfer->has_ended && transfer->at < end) {
		if (!moves_in_kernel(transfer, bd_min(end - transfer->at, BD_PIECE)))
			error = write_buffer(transfer, fill_buffer(transfer, end));
		count_until(transfer, transfer->at);
	}
	return error;
}

static int64_t seek(struct bd_copier *copier, int fd, int64_t offset, int whence)
{
	return bd_copier_call(copier, BD_CALL(lseek, fd, offset, whence));
}

static int catch_up(const struct transfer *transfer, int fd)
{
	const int64_t result = seek(transfer->copier, fd, transfer->at, SEEK_SET);

	return result == transfer->at ? 0 : result < 0 ? (int)result : -ESPIPE;
}

/* Where the next hole or data is, leaving the position alone. If that is not known, it is here. */
static int find(const struct transfer *transfer, int whence, int64_t *offset)
{
	const int64_t found = seek(transfer->copier, transfer->from, transfer->at, whence);

	/* What is beyond the size that was seen earlier may have been added since this answer. */
	*offset = found == -ENXIO && whence == SEEK_DATA ? transfer->expected_size : found;
	if (*offset < transfer->at)
		*offset = transfer->at;
	return found < 0 || found == transfer->at ? 0 : catch_up(transfer, transfer->from);
}

static bool is_all_zero(const char *data, size_t size)
{
	return !*data && !memcmp(data, data + 1, size - 1);
}

/* File systems have been wrong about holes, so the start of each is read, or in doubt all of it. */
static int pass_hole(struct transfer *transfer, int64_t end)
{
	int error = 0;

	while (!error && transfer->at < end) {
		const int size = fill_buffer(transfer, end);

		if (size <= 0)
			return size;
		if (!is_all_zero(transfer->copier->buffer, size)) {
			transfer->doubts_holes = true;
			error = write_buffer(transfer, size);
			continue;
		}
		if (!transfer->doubts_holes && transfer->at < end) {
			transfer->at = end;
			error = catch_up(transfer, transfer->from);
		}
		if (!error)
			error = catch_up(transfer, transfer->to);
	}
	return error;
}

/* A seek alone does not make a file longer. */
static int set_length(struct transfer *transfer)
{
	struct bd_copier *copier = transfer->copier;
	const int64_t size = seek(copier, transfer->to, 0, SEEK_END);
	int error = size < transfer->at ? BD_DO(copier, ftruncate, transfer->to, transfer->at) : 0;

	if (size >= 0 && bd_is_refusal(error)) {
		const int written =
			BD_DO(copier, pwrite64, transfer->to, (uintptr_t) "", 1, transfer->at - 1);

		error = written == 1 ? 0 : written ? written : -EIO;
	}
	return error ? error : catch_up(transfer, transfer->to);
}

/* Goes as far as the file system can tell data from holes, and the copy can seek. */
static int move_around_holes(struct transfer *transfer)
{
	bool has_holes = false;
	int error = 0;

	for (int64_t start = -1, end; !error && !transfer->has_ended && transfer->at > start &&
				      transfer->at < transfer->expected_size;) {
		start = transfer->at;
		if ((error = find(transfer, SEEK_HOLE, &end)) ||
		    (error = move_until(transfer, end)))
			return error;
		if (transfer->has_ended || transfer->at >= transfer->expected_size ||
		    (!has_holes && catch_up(transfer, transfer->to)))
			break;
		error = find(transfer, SEEK_DATA, &end);
		has_holes |= end > transfer->at;
		if (!error)
			error = pass_hole(transfer, end);
	}
	return !error && has_holes ? set_length(transfer) : error;
}

static bool lacks_blocks(const struct stat *status)
{
	return status->st_blocks * BLOCK_UNIT < status->st_size;
}

/* Blocks that hold no data can hide a hole from the count, so a large file is always asked. */
static bool may_have_holes(const struct stat *status)
{
	return status->st_size > (off_t)BD_COPY_BUFFER || lacks_blocks(status);
}

int bd_read_ahead(struct bd_copier *copier, const struct bd_file *from)
{
	const int size = BD_DO(copier, read, from->fd, (uintptr_t)copier->buffer, BD_COPY_BUFFER);

	return size > 0 && may_have_holes(&from->status) && !seek(copier, from->fd, 0, SEEK_SET)
		       ? 0
		       : size;
}

int bd_copy_contents(struct bd_copier *copier, const struct bd_file *from, int to, int read_ahead)
{
	struct transfer transfer = { copier,
				     from->fd,
				     to,
				     read_ahead,
				     from->status.st_size,
				     .doubts_holes = !lacks_blocks(&from->status) };

	if (!read_ahead && clones(copier, from, to)) {
		count_until(&transfer, from->status.st_size);
		return 0;
	}

	int error = write_buffer(&transfer, read_ahead);

	if (!error && may_have_holes(&from->status))
		error = move_around_holes(&transfer);
	return error ? error : move_until(&transfer, INT64_MAX);
}
