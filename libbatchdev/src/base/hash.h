/* SPDX-License-Identifier: MIT */
#ifndef BD_BASE_HASH_H
#define BD_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* A product with this has well mixed high bits. */
#define BD_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define BD_FNV_SEED 2166136261U
#define BD_FNV_PRIME 16777619U

/* FNV-1a, which gives the hash of every prefix on the way. */
static inline uint32_t bd_hash_byte(uint32_t hash, char byte)
{
	return (hash ^ (uint8_t)byte) * BD_FNV_PRIME;
}

static inline uint32_t bd_hash_name(const char *name, size_t length)
{
	uint32_t hash = BD_FNV_SEED;

	while (length--)
		hash = bd_hash_byte(hash, *name++);
	return hash;
}

#endif
