/* SPDX-License-Identifier: MIT */
/* The driver frees rings only with their descriptor, so the library reuses their mappings. */
#ifndef BD_POOL_H
#define BD_POOL_H

#include "device.h"
#include "base/syscall.h"

/* Take a mapping with this many entries, and room for this many ops; both are powers of two. */
int bd_pool_take(struct bd_mapping **mapping, bd_device device, uint32_t entries,
		 uint32_t capacity);

static inline bool bd_pool_try_take(struct bd_mapping *mapping)
{
	return !__atomic_load_n(&mapping->taken, __ATOMIC_RELAXED) &&
	       !__atomic_exchange_n(&mapping->taken, true, __ATOMIC_ACQUIRE);
}

static inline void bd_pool_return(struct bd_mapping *mapping)
{
	__atomic_store_n(&mapping->taken, false, __ATOMIC_RELEASE);
}

/* This batch will not run again, so its mapping is the first choice for another. */
static inline void bd_pool_disown(struct bd_mapping *mapping, const void *owner)
{
	if (mapping)
		__atomic_compare_exchange_n(&mapping->owner, &owner, NULL, false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
}

/* Fill the entry for a batch whose count ops lie from index first on. */
static inline void bd_mapping_describe(const struct bd_mapping *mapping,
				       struct batchdev_submission *entry, uint32_t first,
				       uint32_t count)
{
	*entry = (struct batchdev_submission){
		.ops = (char *)(mapping->ops + first) - mapping->memory,
		.results = (char *)(mapping->results + first) - mapping->memory,
		.count = count,
	};
}

/* The library retires entries itself when it takes a batch over, so the driver must adopt. */
static inline long bd_mapping_doorbell(const struct bd_mapping *mapping, uint32_t poll_us)
{
	return bd_syscall3(SYS_ioctl, bd_device_fd(mapping->device), BATCHDEV_IOC_DOORBELL,
			   (long)BATCHDEV_DOORBELL(mapping->id, BATCHDEV_DOORBELL_ADOPT, poll_us));
}

/* The least power of two that holds count, kept within two others. */
static inline uint32_t bd_pool_size(uint32_t count, uint32_t least, uint32_t most)
{
	if (count <= least)
		return least;
	return count >= most ? most : 2U << (31 - __builtin_clz(count - 1));
}

#endif
