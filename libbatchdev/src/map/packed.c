// SPDX-License-Identifier: MIT

#include "map/packed.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

static int resize(struct bd_packed *packed, size_t capacity)
{
	char *data = packed->data ? mremap(packed->data, packed->capacity, capacity, MREMAP_MAYMOVE)
				  : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data == MAP_FAILED)
		return -ENOMEM;
	packed->data = data;
	packed->capacity = capacity;
	return 0;
}

int bd_packed_reserve(struct bd_packed *packed, size_t rows)
{
	const size_t needed = packed->used + rows * packed->size;

	/* Growing by a fraction keeps the time linear, but is not worth failing for. */
	if (needed <= packed->capacity || !resize(packed, needed + needed / 8))
		return 0;
	return resize(packed, needed);
}

void bd_packed_keep(struct bd_packed *packed, size_t end)
{
	for (size_t from = packed->used; packed->row < end; packed->row++, from += packed->size) {
		const int64_t filled = packed->filled[packed->row];
		/* With MSG_TRUNC, recv returns more than it stored. */
		const size_t most = filled < 0 ? 0 : (size_t)filled;
		const size_t length = most < packed->size ? most : packed->size;
		const size_t gap = from - packed->used, vacated = gap < length ? gap : length;

		if (vacated) {
			memmove(packed->data + packed->used, packed->data + from, length);
			/* It may also store less, which must not show another row's bytes. */
			memset(packed->data + from + length - vacated, 0, vacated);
		}
		packed->starts[packed->row] = packed->used;
		packed->used += length;
	}
}

void bd_packed_trim(struct bd_packed *packed)
{
	/* A mapping can't be empty. */
	if (packed->data)
		resize(packed, packed->used + 1);
}

void bd_packed_free(struct bd_packed *packed)
{
	if (packed->data)
		munmap(packed->data, packed->capacity);
}
