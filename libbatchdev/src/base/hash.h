/* SPDX-License-Identifier: MIT */
#ifndef BD_BASE_HASH_H
#define BD_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* FNV-1a. */
static inline uint32_t bd_hash_name(const char *name, size_t length)
{
	uint32_t hash = 2166136261U;

	while (length--)
		hash = (hash ^ (uint8_t)*name++) * 16777619U;
	return hash;
}

#endif
