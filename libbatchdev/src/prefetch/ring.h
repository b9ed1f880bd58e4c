/* SPDX-License-Identifier: MIT */
/*
 * The memory that a command's processes share with the prefetcher. Any of them may write any of
 * it at any time, so the prefetcher trusts nothing here.
 *
 *	command + preload.so  --hints-->  reader -> plan -> threads
 *	       |                                               |
 *	       +------------>  the kernel's caches  <----------+
 */
#ifndef BD_PREFETCH_RING_H
#define BD_PREFETCH_RING_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/hash.h"

/* Change it with the layout. */
#define BD_RING_MAGIC 0x62646832U
#define BD_HINT_SLOTS 2048U
/* With its NUL. Longer paths are not followed. */
#define BD_HINT_PATH 1016U
#define BD_CLAIM_SLOTS 16384U

/* What a command did to a path, and so what is fetched for it. */
enum bd_use {
	BD_USE_LIST,
	BD_USE_STAT,
	BD_USE_READ,
	BD_USES
};

struct bd_hint {
	/* Its number plus one, stored last. */
	uint32_t turn;
	uint16_t use, length;
	/* Absolute, and with no NUL. */
	char path[BD_HINT_PATH];
};

/*
 * An open file changes what an unlink does on NFS, and what a lease does anywhere. So each side
 * first counts itself in the claim for the file's name, and looks whether the other is there.
 */
#define BD_CLAIM_LOCAL 0x1U
#define BD_CLAIM_REMOTE 0x100U
#define BD_CLAIM_COMMAND 0x10000U
/* The prefetcher did not let go in time. It may be dead, so nobody waits for it here again. */
#define BD_CLAIM_STUCK 0x80000000U

struct bd_hint_ring {
	uint32_t magic;
	uint32_t has_programs, takes_leases;
	/* While this is set, only listings are reported. */
	uint32_t rests;
	/* The command's process, and whether that has begun to exit. */
	uint32_t command, ends;
	/* A claim on all files, as any fetch keeps its mount busy. */
	_Alignas(64) uint32_t mounts;
	/* Until a file on a server is fetched, an unlink is only counted, and claims no name. */
	_Alignas(64) uint32_t has_remote, unlinks;
	_Alignas(64) uint32_t head;
	_Alignas(64) uint32_t tail;
	_Alignas(64) uint32_t claims[BD_CLAIM_SLOTS];
	struct bd_hint hints[BD_HINT_SLOTS];
};

static inline uint32_t *bd_claim_of(struct bd_hint_ring *ring, const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	return &ring->claims[bd_hash_name(name, strlen(name)) % BD_CLAIM_SLOTS];
}

/* For any thread, process or signal handler. The hint is dropped if the ring is full. */
static inline void bd_hint_add(struct bd_hint_ring *ring, enum bd_use use, const char *path,
			       size_t length)
{
	uint32_t number = __atomic_load_n(&ring->tail, __ATOMIC_RELAXED);

	do {
		if (number - __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) >= BD_HINT_SLOTS)
			return;
	} while (!__atomic_compare_exchange_n(&ring->tail, &number, number + 1, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));

	struct bd_hint *hint = &ring->hints[number % BD_HINT_SLOTS];

	hint->use = use;
	hint->length = (uint16_t)length;
	memcpy(hint->path, path, length);
	__atomic_store_n(&hint->turn, number + 1, __ATOMIC_RELEASE);
}

#endif
