/* SPDX-License-Identifier: MIT */
/* Reading the ring. Whatever is in it, a round takes bounded time and gives only sound paths. */
#ifndef BD_PREFETCH_HINTS_H
#define BD_PREFETCH_HINTS_H

#include "ring.h"

struct bd_hint_reader {
	struct bd_hint_ring *ring;
	uint32_t head;
	/* The last round ended at a hint that was not yet written. */
	bool was_stuck;
};

typedef void bd_hint_receiver(void *context, enum bd_use use, const char *path);

/* Returns how many hints it passed on. */
unsigned int bd_hints_read(struct bd_hint_reader *reader, bd_hint_receiver *receive, void *context);

#endif
