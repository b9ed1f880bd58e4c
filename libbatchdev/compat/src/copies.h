/* SPDX-License-Identifier: MIT */
/* What wdcpy adds to a piece. */
#ifndef BD_COPIES_H
#define BD_COPIES_H

#include "piece.h"

/* Mark the slots that the copy in this slot touches. This may lower the piece's count. */
void bd_copies_mark(struct bd_piece *piece, uint32_t slot);

/* Turn all of a marked piece's copies into references. False, with its ops unchanged, if not. */
bool bd_forward_copies(struct bd_piece *piece);

/* Spread the ops, so far one to a slot, among the loads and stores that the marks call for. */
void bd_copies_expand(struct bd_piece *piece);

/* Take over the arguments that copies supply, so that they count as unchanged. */
void bd_copies_refresh(struct bd_piece *piece);

/* The result of a slot's call, or of its copy's store. */
const struct batchdev_result *bd_copies_result(const struct bd_piece *piece, uint32_t slot);

#endif
