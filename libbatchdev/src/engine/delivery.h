/* SPDX-License-Identifier: MIT */
/* Bringing each item's data to the job's sink, in order, whichever thread settled it. */
#ifndef BD_ENGINE_DELIVERY_H
#define BD_ENGINE_DELIVERY_H

#include "crew.h"
#include "job.h"

/* The most that is copied to the calling thread. For more, first bd_await_turn(). */
#define BD_MOST_PARCELLED ((size_t)2 << 20)

void bd_delivery_pack(struct bd_chunk *chunk, size_t index, const void *data, ssize_t size);

/* Call it once for each row that is done. size may be a negative errno. */
static inline void bd_deliver(struct bd_chunk *chunk, size_t row, const void *data, ssize_t size)
{
	const struct bd_sink *sink = chunk->job->sink;

	if (chunk->error)
		return;
	if (size < 0)
		data = NULL;
	if (chunk->delivers_directly)
		chunk->error = sink->receive(sink->context, chunk->first + row, data, size);
	else
		bd_delivery_pack(chunk, chunk->first + row, data, size);
}

/* Wait until every earlier item is delivered, so that threads hold one large item at a time. */
void bd_await_turn(struct bd_chunk *chunk, size_t row);

/* The sink's own room for the row that is delivered next, or NULL. */
void *bd_borrow_room(struct bd_chunk *chunk, size_t size);

/* For the engine: around the settling of a chunk, and for a parcel that is due. */
void bd_delivery_begin(struct bd_chunk *chunk);
void bd_delivery_end(struct bd_chunk *chunk);
int bd_delivery_open(const struct bd_sink *sink, const struct bd_parcel *parcel);

#endif
