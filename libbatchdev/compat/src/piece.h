/* SPDX-License-Identifier: MIT */
/* A range of a sys_batch program's slots, as one batch of the library's. */
#ifndef BD_PIECE_H
#define BD_PIECE_H

#include "batch/batch.h"
#include "../include/linux/batch.h"

/* As many as stay in a ring between runs. */
#define BD_PIECE_SLOTS 4096
/* A load for each argument, the call, and a store for each outcome. */
#define BD_OPS_PER_SLOT (BATCHDEV_MAX_ARGS + 1 + 3)

/* What a slot is, and what copies do to it. The low bits are the arguments that they write. */
enum {
	BD_MARK_ARGS = (1 << BATCHDEV_MAX_ARGS) - 1,
	BD_MARK_COPY = 1 << BATCHDEV_MAX_ARGS,
	/* A later copy reads or writes its place in rets[]. */
	BD_MARK_RESULT = BD_MARK_COPY << 1,
};

struct bd_piece {
	bool taken;
	/* Fixed once the piece is in the list, which it never leaves. */
	struct bd_piece *next;

	/* The caller's arrays, from the piece's first slot on. */
	long *rets;
	const syscall_t *calls;
	/* How many slots it could have had, and has. */
	uint32_t offered;
	uint32_t count;
	struct batchdev_batch batch;
	/* The slots as they were translated. Programs often run the same ones again. */
	syscall_t translated[BD_PIECE_SLOTS];

	/* If not, the marks are unused. */
	bool has_copies;
	/* If not, each slot is the op of the same number, and the starts are unused. */
	bool expanded;
	uint8_t marks[BD_PIECE_SLOTS];
	/* For each slot, the first one that can jump to it. */
	uint16_t first_jumpers[BD_PIECE_SLOTS];
	/* Each slot's first op, and then the end. */
	uint16_t starts[BD_PIECE_SLOTS + 1];

	struct batchdev_op ops[BD_PIECE_SLOTS * BD_OPS_PER_SLOT];
	struct batchdev_result results[BD_PIECE_SLOTS * BD_OPS_PER_SLOT];
};

#endif
