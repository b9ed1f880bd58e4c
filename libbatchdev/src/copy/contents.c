// SPDX-License-Identifier: MIT

#include "contents.h"

#include <sys/ioctl.h>

/* FICLONE, whose header clashes with some C libraries'. */
#define CLONE_REQUEST _IOW(0x94, 9, int)
#define BLOCK_UNIT 512

struct transfer {
	struct bd_copier *copier;
	int from, to;
	int64_t at, expected_size;
	bool needs_buffer, has_ended;
};

static bool clones(struct bd_copier *copier, int from, int to, const struct stat *status)
{
	struct bd_lessons *lessons = &copier->lessons;

	if (!status->st_size ||
	    (lessons->cannot_clone && lessons->cannot_clone_from == status->st_dev))
		return false;

	const int result = BD_DO(copier, ioctl, to, CLONE_REQUEST, from);

	lessons->cannot_clone = result == -EXDEV || result == -EOPNOTSUPP || result == -ENOTTY;
	lessons->cannot_clone_from = status->st_dev;
	return !result;
}

/* Any failure is left to the buffer, which meets it again if it is real. */
static bool moves_in_kernel(struct transfer *transfer, size_t most)
{
	int64_t from_at = transfer->at, to_at = transfer->at;

	if (transfer->needs_buffer ||
	    transfer->expected_size - transfer->at <= (int64_t)BD_COPY_BUFFER)
		return false;

	const int moved = BD_DO(transfer->copier, copy_file_range, transfer->from,
				(uintptr_t)&from_at, transfer->to, (uintptr_t)&to_at, most, 0);

	transfer->needs_buffer = moved <= 0;
	transfer->at += moved > 0 ? moved : 0;
	return moved > 0;
}

static int move_through_buffer(struct transfer *transfer, size_t most)
{
	struct bd_copier *copier = transfer->copier;
	const char *next = copier->buffer;
	int left = BD_DO(copier, pread64, transfer->from, (uintptr_t)next, most, transfer->at);

	/* Some pseudo-files have no offsets. */
	if (left == -ESPIPE)
		left = BD_DO(copier, read, transfer->from, (uintptr_t)next, most);
	transfer->has_ended = !left;
	while (left > 0) {
		const int written =
			BD_DO(copier, pwrite64, transfer->to, (uintptr_t)next, left, transfer->at);

		if (written <= 0)
			return written ? written : -EIO;
		next += written;
		left -= written;
		transfer->at += written;
	}
	return left;
}

static int move_until(struct transfer *transfer, int64_t end)
{
	int error = 0;

	while (!error && !transfer->has_ended && transfer->at < end) {
		const size_t most = bd_min(end - transfer->at, BD_PIECE);

		if (!moves_in_kernel(transfer, most))
			error = move_through_buffer(transfer, bd_min(most, BD_COPY_BUFFER));
	}
	return error;
}

static int64_t seek(const struct transfer *transfer, int64_t offset, int whence)
{
	return bd_copier_call(transfer->copier, BD_CALL(lseek, transfer->from, offset, whence));
}

static int add_last_hole(struct transfer *transfer)
{
	const int64_t size = seek(transfer, 0, SEEK_END);

	if (size <= transfer->at)
		return 0;
	transfer->at = size;
	return BD_DO(transfer->copier, ftruncate, transfer->to, size);
}

/* Goes as far as the file system can tell data from holes. */
static int move_around_holes(struct transfer *transfer)
{
	int error = 0;

	while (!error && !transfer->has_ended) {
		const int64_t data = seek(transfer, transfer->at, SEEK_DATA);

		if (data == -ENXIO)
			return add_last_hole(transfer);

		const int64_t hole = data < transfer->at ? data : seek(transfer, data, SEEK_HOLE);

		if (hole <= data)
			break;
		transfer->at = data;
		error = move_until(transfer, hole);
	}
	return error;
}

/* Blocks that hold no data can hide a hole from the count, so a large file is always asked. */
static bool may_have_holes(const struct stat *status)
{
	return status->st_size > (off_t)BD_COPY_BUFFER ||
	       status->st_blocks * BLOCK_UNIT < status->st_size;
}

int bd_copy_contents(struct bd_copier *copier, int from, int to, const struct stat *status)
{
	struct transfer transfer = { copier, from, to, .expected_size = status->st_size };

	if (clones(copier, from, to, status))
		return 0;

	const int error = may_have_holes(status) ? move_around_holes(&transfer) : 0;

	return error ? error : move_until(&transfer, INT64_MAX);
}
