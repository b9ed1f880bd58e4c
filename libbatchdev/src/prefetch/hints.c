// SPDX-License-Identifier: MIT

#include "hints.h"

/* Each field is read once, since it may change between two looks. */
static bool pass_on(const struct bd_hint *hint, bd_hint_receiver *receive, void *context)
{
	const unsigned int use = __atomic_load_n(&hint->use, __ATOMIC_RELAXED);
	const size_t length = __atomic_load_n(&hint->length, __ATOMIC_RELAXED);
	char path[BD_HINT_PATH];

	if (use >= BD_USES || length >= sizeof(path))
		return false;
	memcpy(path, hint->path, length);
	path[length] = '\0';
	if (path[0] != '/' || strlen(path) != length)
		return false;
	receive(context, use, path);
	return true;
}

unsigned int bd_hints_read(struct bd_hint_reader *reader, bd_hint_receiver *receive, void *context)
{
	struct bd_hint_ring *ring = reader->ring;
	const uint32_t tail = __atomic_load_n(&ring->tail, __ATOMIC_RELAXED);
	unsigned int count = 0;

	if (tail - reader->head > BD_HINT_SLOTS)
		reader->head = tail;
	for (; reader->head != tail; reader->head++) {
		const struct bd_hint *hint = &ring->hints[reader->head % BD_HINT_SLOTS];

		if (__atomic_load_n(&hint->turn, __ATOMIC_ACQUIRE) == reader->head + 1)
			count += pass_on(hint, receive, context);
		/* Its writer may have been killed, so it gets one more round and no more. */
		else if (!reader->was_stuck)
			break;
		reader->was_stuck = false;
	}
	reader->was_stuck = reader->head != tail;
	__atomic_store_n(&ring->head, reader->head, __ATOMIC_RELEASE);
	return count;
}
