/* SPDX-License-Identifier: MIT */
#ifndef BD_FORWARD_H
#define BD_FORWARD_H

#include "piece.h"

/* Turn all of a marked piece's copies into references. False, with its ops unchanged, if not. */
bool bd_forward_copies(struct bd_piece *piece);

#endif
