/* SPDX-License-Identifier: MIT */
/* The ops that write one file. Any that fails ends the batch. */
#ifndef BD_JOBS_WRITE_ROW_H
#define BD_JOBS_WRITE_ROW_H

#include <fcntl.h>

#include "engine/job.h"

#define BD_NO_OP UINT32_MAX

struct bd_write_row {
	/* Where its ops are in the batch. */
	uint32_t open, chmod, write, close, end;
	/* With no open op, the descriptor that an earlier batch opened. */
	int fd;
	/* If not 0, the item's error, and the row has no ops. */
	int refusal;
};

static inline void bd_write_add_open(struct bd_lane *lane, struct bd_write_row *row,
				     struct bd_place place, int flags, mode_t mode)
{
	row->open =
		bd_lane_add(lane, BD_CALL(openat, place.dir_fd, (uintptr_t)place.path,
					  flags | O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, mode));
}

static inline uint32_t bd_write_add(struct bd_lane *lane, struct batchdev_op op)
{
	if (!(op.flags & BATCHDEV_OP_MAY_FAIL))
		op.skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	return bd_lane_add(lane, op);
}

/* Add an op whose first argument is the row's descriptor. */
static inline uint32_t bd_write_add_on_file(struct bd_lane *lane, const struct bd_write_row *row,
					    struct batchdev_op op)
{
	op.references = row->open != BD_NO_OP;
	op.args[0] = op.references ? lane->batch->count - row->open : (uint32_t)row->fd;
	return bd_write_add(lane, op);
}

#endif
