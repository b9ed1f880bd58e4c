// SPDX-License-Identifier: MIT
/* Open addressing with linear probing: 16 bytes a slot, and no allocation for each file. */

#include "inode_set.h"

#include <errno.h>
#include <stdlib.h>

#include "hash.h"

#define FIRST_CAPACITY 256

struct bd_inode_slot {
	/* The complement of the device number, so that zero marks a free slot. */
	uint64_t tag;
	uint64_t inode;
};

static struct bd_inode_slot key_of(dev_t device, ino_t inode)
{
	return (struct bd_inode_slot){ ~(uint64_t)device, inode };
}

/* The slot that holds the key, or the free one where it belongs. */
static struct bd_inode_slot *find(const struct bd_inode_set *set, struct bd_inode_slot key)
{
	const uint64_t hash = (key.inode ^ key.tag * BD_GOLDEN_RATIO) * BD_GOLDEN_RATIO;

	for (size_t index = hash >> (64 - __builtin_ctzl(set->capacity));; index++) {
		struct bd_inode_slot *slot = &set->slots[index & (set->capacity - 1)];

		if (!slot->tag || (slot->tag == key.tag && slot->inode == key.inode))
			return slot;
	}
}

static int grow(struct bd_inode_set *set)
{
	const size_t capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
	const struct bd_inode_set larger = { calloc(capacity, sizeof(*set->slots)), set->count,
					     capacity };

	if (!larger.slots)
		return -ENOMEM;
	for (size_t index = 0; index < set->capacity; index++) {
		if (set->slots[index].tag)
			*find(&larger, set->slots[index]) = set->slots[index];
	}
	free(set->slots);
	*set = larger;
	return 0;
}

int bd_inode_set_add(struct bd_inode_set *set, dev_t device, ino_t inode)
{
	if (set->count >= set->capacity / 4 * 3 && grow(set))
		return -ENOMEM;

	struct bd_inode_slot *slot = find(set, key_of(device, inode));

	if (slot->tag)
		return 0;
	*slot = key_of(device, inode);
	set->count++;
	return 1;
}

bool bd_inode_set_has(const struct bd_inode_set *set, dev_t device, ino_t inode)
{
	return set->count && find(set, key_of(device, inode))->tag;
}

void bd_inode_set_remove(struct bd_inode_set *set, dev_t device, ino_t inode)
{
	if (!bd_inode_set_has(set, device, inode))
		return;

	size_t index = find(set, key_of(device, inode)) - set->slots;

	set->slots[index].tag = 0;
	set->count--;
	/* The gap would hide the keys that had probed past it, so place them again. */
	while (set->slots[index = (index + 1) & (set->capacity - 1)].tag) {
		const struct bd_inode_slot key = set->slots[index];

		set->slots[index].tag = 0;
		*find(set, key) = key;
	}
}

void bd_inode_set_destroy(struct bd_inode_set *set)
{
	free(set->slots);
	*set = (struct bd_inode_set){ 0 };
}
