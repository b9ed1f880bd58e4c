// SPDX-License-Identifier: MIT

#include "delivery.h"

#include <stdlib.h>
#include <string.h>

/* A parcel holds one for each item, followed by the data unless that was too large to copy. */
struct record {
	ssize_t size;
	const void *data;
};

static bool is_copied(ssize_t size)
{
	return size >= 0 && (size_t)size <= BD_MOST_PARCELLED;
}

static size_t space_for(ssize_t size)
{
	const size_t unit = sizeof(struct record);

	return unit + (is_copied(size) ? ((size_t)size + unit - 1) / unit * unit : 0);
}

static void send_parcel(struct bd_chunk *chunk)
{
	struct bd_parcel *parcel = chunk->parcel;

	chunk->parcel = NULL;
	if (chunk->error)
		free(parcel);
	else if (parcel)
		chunk->error = bd_crew_send(chunk->member, parcel);
}

static struct bd_parcel *parcel_with_space(struct bd_chunk *chunk, size_t index, size_t space)
{
	if (chunk->parcel && space <= chunk->parcel->room - chunk->parcel->size)
		return chunk->parcel;
	send_parcel(chunk);
	if (chunk->error)
		return NULL;
	chunk->parcel = bd_crew_parcel(chunk->member->crew,
				       space > BD_PARCEL_ROOM ? space : BD_PARCEL_ROOM);
	if (chunk->parcel)
		chunk->parcel->first = index;
	else
		chunk->error = -ENOMEM;
	return chunk->parcel;
}

void bd_delivery_pack(struct bd_chunk *chunk, size_t index, const void *data, ssize_t size)
{
	struct bd_parcel *parcel = parcel_with_space(chunk, index, space_for(size));

	if (!parcel)
		return;

	struct record *record = (void *)(parcel->bytes + parcel->size);

	*record = (struct record){ size, is_copied(size) ? memcpy(record + 1, data, size) : data };
	parcel->size += space_for(size);
	parcel->end = index + 1;
	if (data && !is_copied(size)) {
		/* So heavy that sending it waits until it has been opened. */
		parcel->weight = BD_MOST_UNOPENED + 1;
		send_parcel(chunk);
	}
}

int bd_delivery_open(const struct bd_sink *sink, const struct bd_parcel *parcel)
{
	const char *place = parcel->bytes;
	int verdict = 0;

	for (size_t index = parcel->first; !verdict && index < parcel->end; index++) {
		const struct record *record = (const void *)place;

		verdict = sink->receive(sink->context, index, record->data, record->size);
		place += space_for(record->size);
	}
	return verdict;
}

void bd_await_turn(struct bd_chunk *chunk, size_t row)
{
	struct bd_crew *crew = chunk->member->crew;

	if (chunk->delivers_directly)
		return;
	send_parcel(chunk);
	pthread_mutex_lock(&crew->lock);
	while (!chunk->error && crew->opened != chunk->first + row)
		chunk->error = bd_crew_wait(chunk->member);
	pthread_mutex_unlock(&crew->lock);
	chunk->delivers_directly = bd_member_leads(chunk->member);
}

void *bd_borrow_room(struct bd_chunk *chunk, size_t size)
{
	const struct bd_sink *sink = chunk->job->sink;

	return chunk->delivers_directly && sink->lend ? sink->lend(sink->context, size) : NULL;
}

void bd_delivery_begin(struct bd_chunk *chunk)
{
	struct bd_member *member = chunk->member;

	if (!chunk->job->sink)
		return;
	if (!chunk->error)
		chunk->error = bd_crew_attend(member);
	chunk->delivers_directly = bd_member_leads(member) && member->crew->opened == chunk->first;
}

void bd_delivery_end(struct bd_chunk *chunk)
{
	struct bd_crew *crew = chunk->member->crew;

	if (!chunk->delivers_directly) {
		send_parcel(chunk);
		return;
	}
	pthread_mutex_lock(&crew->lock);
	crew->opened = chunk->first + chunk->settled;
	bd_crew_wake(crew);
	pthread_mutex_unlock(&crew->lock);
}
