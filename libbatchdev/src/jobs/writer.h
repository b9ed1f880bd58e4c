/* SPDX-License-Identifier: MIT */
/*
 * Writing files. A row of the batch takes one file from open to close, and rename.
 * A failure or a short write ends the batch, so that this file is cleared away, or
 * carried on by the next batch's first row, before another is touched.
 */
#ifndef BD_JOBS_WRITER_H
#define BD_JOBS_WRITER_H

#include "parent.h"
#include "shortcut.h"
#include "write_inherit.h"

#define MOST_ROWS 128
#define MOST_SYNCED_ROWS 16
#define MOST_OPS_PER_ROW 11
#define NO_OP UINT32_MAX

struct row {
	/* Where its ops are in the batch. A row that was refused has none. */
	uint32_t open, chmod, write, close, end;
	int refusal;
};

/* What an atomic write needs for each row. */
struct replacements {
	struct batchdev_stat old[MOST_ROWS];
	char temporary[MOST_ROWS][PATH_MAX];
	char full_name[MOST_ROWS][BD_FULL_NAME_MAX];
	bool is_link[MOST_ROWS];
};

struct writer {
	int dir_fd;
	const struct batchdev_file *files;
	mode_t mode;
	bool syncs;
	int *errors;
	const struct batchdev_options *options;
	struct batchdev_batch *batch;
	/* What the latest run returned. */
	int stopped;
	/* NULL unless atomic. */
	struct replacements *replacements;
	uint64_t salt;
	/* The file in hand: whether it was created, its descriptor or -1, and how much it holds. */
	size_t next;
	bool started;
	int fd;
	size_t written;
	int interrupted_closes;
	struct row rows[MOST_ROWS];
	/* Used unless atomic. */
	struct bd_shortcuts shortcuts;
	struct bd_place places[MOST_ROWS];
};

/* Add the ops of the file that is this far after the one in hand. Returns its bytes left. */
size_t bd_writer_add_row(struct writer *writer, size_t place);

#endif
