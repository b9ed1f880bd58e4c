// SPDX-License-Identifier: MIT
/*
 * Room for pieces: as much as has been in use at once. A signal handler may
 * call batch(), so this takes no lock and nothing from the heap.
 */

#include <sys/mman.h>

#include "piece.h"

struct room {
	bool taken;
	/* Fixed once the room is in the list, which it never leaves. */
	struct room *next;
	struct bd_piece piece;
};

static struct room *rooms;

static struct bd_piece *take_new(void)
{
	struct room *room = mmap(NULL, sizeof(*room), PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED)
		return NULL;
	/* Most batches touch a few pages of it. */
	madvise(room, sizeof(*room), MADV_NOHUGEPAGE);
	room->taken = true;
	room->piece.batch.ops = room->piece.ops;
	room->piece.batch.results = room->piece.results;
	room->piece.batch.capacity = BD_PIECE_SLOTS * BD_OPS_PER_SLOT;
	while (!__atomic_compare_exchange_n(&rooms, &room->next, room, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		continue;
	return &room->piece;
}

struct bd_piece *bd_piece_take(void)
{
	struct room *room = __atomic_load_n(&rooms, __ATOMIC_ACQUIRE);

	for (; room; room = room->next) {
		if (!__atomic_load_n(&room->taken, __ATOMIC_RELAXED) &&
		    !__atomic_exchange_n(&room->taken, true, __ATOMIC_ACQUIRE))
			return &room->piece;
	}
	return take_new();
}

void bd_piece_return(struct bd_piece *piece)
{
	struct room *room = (struct room *)((char *)piece - offsetof(struct room, piece));

	__atomic_store_n(&room->taken, false, __ATOMIC_RELEASE);
}
