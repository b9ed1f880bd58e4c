/* SPDX-License-Identifier: MIT */
/* From a program's slots to a piece's ops, and from their results back. */
#ifndef BD_TRANSLATE_H
#define BD_TRANSLATE_H

#include "piece.h"

/* Make the batch for at least one and at most count slots, unless it is that already. */
void bd_piece_translate(struct bd_piece *piece, long *rets, const syscall_t *calls, size_t count);

/* After the run, fill rets[]. Returns the last slot that ran, or -EFAULT if a copy failed. */
int bd_piece_collect(const struct bd_piece *piece);

/* The jump of that last slot. */
int bd_piece_jump(const struct bd_piece *piece, uint32_t slot);

#endif
