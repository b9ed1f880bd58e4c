/* SPDX-License-Identifier: MIT */
#ifndef BD_BASE_ARRAY_H
#define BD_BASE_ARRAY_H

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Grow the array until it has room at this index. False if it can't, and then it is unchanged. */
#define BD_ARRAY_FIT(array, index, capacity) \
	bd_array_fit(&(array), index, &(capacity), sizeof(*(array)))

static inline bool bd_array_fit(void *array, size_t index, size_t *capacity, size_t item_size)
{
	void *items;

	if (index < *capacity)
		return true;
	memcpy(&items, array, sizeof(items));
	if (index >= INT_MAX || !(items = reallocarray(items, 2 * index + 4, item_size)))
		return false;
	memcpy(array, &items, sizeof(items));
	*capacity = 2 * index + 4;
	return true;
}

#endif
