/* SPDX-License-Identifier: MIT */
/* Giving each item's data to the job's sink: directly in the caller's turn, or by the queue. */
#ifndef BD_ENGINE_DELIVERY_H
#define BD_ENGINE_DELIVERY_H

#include "job.h"

/* Before holding more than this for one item, call bd_await_turn(). */
#define BD_LARGE_ITEM ((size_t)2 << 20)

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
		chunk->error = bd_writer_add(&chunk->writer, data, size);
}

/* Wait until every earlier item is delivered. */
static inline void bd_await_turn(struct bd_chunk *chunk, size_t row)
{
	if (chunk->delivers_directly || chunk->error)
		return;
	chunk->error = bd_writer_await_turn(&chunk->writer, chunk->first + row);
	chunk->delivers_directly = !chunk->error && bd_member_leads(chunk->member);
}

/* Where the row that is delivered next needs no copying, or NULL. Good until bd_await_turn(). */
static inline void *bd_borrow_room(struct bd_chunk *chunk, size_t size)
{
	const struct bd_sink *sink = chunk->job->sink;

	if (!chunk->delivers_directly)
		return bd_writer_reserve(&chunk->writer, size);
	return sink->lend ? sink->lend(sink->context, size) : NULL;
}

static inline bool bd_is_callers_turn(const struct bd_chunk *chunk)
{
	return bd_member_leads(chunk->member) && chunk->writer.queue->due == chunk->first;
}

#endif
