// SPDX-License-Identifier: MIT

#include "pool.h"

#include <sys/mman.h>

/* Up to this many that fit, a new one is made rather than push a live batch out of its own. */
#define MAPPINGS_BEFORE_SHARING 8

static bool fits(const struct bd_mapping *mapping, bd_device device, uint32_t entries,
		 uint32_t capacity)
{
	return mapping->device == device && mapping->mask >= entries - 1 &&
	       mapping->capacity >= capacity;
}

static void point_into(struct bd_mapping *mapping, const struct batchdev_ring_params *params)
{
	char *memory = mapping->memory;

	mapping->sq_head = (uint32_t *)(memory + params->sq.head);
	mapping->sq_tail = (uint32_t *)(memory + params->sq.tail);
	mapping->cq_head = (uint32_t *)(memory + params->cq.head);
	mapping->cq_tail = (uint32_t *)(memory + params->cq.tail);
	mapping->notify = (uint32_t *)(memory + params->notify);
	mapping->sq = (struct batchdev_submission *)(memory + params->sq.entries);
	mapping->cq = (struct batchdev_completion *)(memory + params->cq.entries);
	mapping->ops = (struct batchdev_op *)(memory + params->data);
	mapping->results = (struct batchdev_result *)(mapping->ops + 1 + mapping->capacity);
	mapping->ops[0].nr = BATCHDEV_NR_INLINE - 1;
}

static int set_up(struct bd_mapping *mapping, bd_device device, uint32_t entries, uint32_t capacity)
{
	struct batchdev_ring_params params = {
		.entries = entries,
		.data_size = (1 + capacity) *
			     (sizeof(struct batchdev_op) + sizeof(struct batchdev_result)),
	};
	const int fd = bd_device_fd(device);
	long error = bd_syscall3(SYS_ioctl, fd, BATCHDEV_IOC_RING_SETUP, (long)&params);

	if (error || !params.map_size)
		return error < 0 ? (int)error : -EPROTO;

	void *memory = mmap(NULL, params.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			    (off_t)params.map_offset);

	if (memory == MAP_FAILED)
		return -errno;
	mapping->device = device;
	mapping->memory = memory;
	mapping->size = params.map_size;
	mapping->id = params.id;
	mapping->mask = entries - 1;
	__atomic_store_n(&mapping->capacity, capacity, __ATOMIC_RELAXED);
	mapping->stamp = 0;
	point_into(mapping, &params);
	return 0;
}

/* A mapping of a descriptor that the application closed keeps that file alive: let it go. */
static void drop_if_stale(struct bd_mapping *mapping)
{
	if (!mapping->device || mapping->device == bd_device_current())
		return;
	munmap(mapping->memory, mapping->size);
	mapping->device = 0;
	mapping->stamp = 0;
	__atomic_store_n(&mapping->owner, NULL, __ATOMIC_RELAXED);
}

static struct bd_mapping *take_existing(bd_device device, uint32_t entries, uint32_t capacity,
					bool share)
{
	const uint32_t count = __atomic_load_n(&bd_process->mapping_count, __ATOMIC_RELAXED);

	for (uint32_t i = 0; i < count; i++) {
		struct bd_mapping *mapping = &bd_process->mappings[i];

		if (!bd_pool_try_take(mapping))
			continue;
		drop_if_stale(mapping);
		if (fits(mapping, device, entries, capacity) &&
		    (share || !__atomic_load_n(&mapping->owner, __ATOMIC_RELAXED)))
			return mapping;
		bd_pool_return(mapping);
	}
	return NULL;
}

static int take_new(struct bd_mapping **taken, bd_device device, uint32_t entries,
		    uint32_t capacity)
{
	for (uint32_t i = 0; i < BD_MAX_MAPPINGS; i++) {
		struct bd_mapping *mapping = &bd_process->mappings[i];
		uint32_t count = i;

		/* Each place before this one has been counted, by this thread or another. */
		__atomic_compare_exchange_n(&bd_process->mapping_count, &count, i + 1, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
		if (!bd_pool_try_take(mapping))
			continue;
		if (mapping->device) {
			bd_pool_return(mapping);
			continue;
		}

		int error = set_up(mapping, device, entries, capacity);

		if (error)
			bd_pool_return(mapping);
		else
			*taken = mapping;
		return error;
	}
	return -ENOSPC;
}

static bool is_crowded(uint32_t capacity)
{
	const uint32_t count = __atomic_load_n(&bd_process->mapping_count, __ATOMIC_RELAXED);
	uint32_t large_enough = 0;

	for (uint32_t i = 0; i < count; i++)
		large_enough += __atomic_load_n(&bd_process->mappings[i].capacity,
						__ATOMIC_RELAXED) >= capacity;
	return large_enough >= MAPPINGS_BEFORE_SHARING;
}

int bd_pool_take(struct bd_mapping **mapping, bd_device device, uint32_t entries, uint32_t capacity)
{
	*mapping = take_existing(device, entries, capacity, false);
	if (!*mapping && is_crowded(capacity))
		*mapping = take_existing(device, entries, capacity, true);
	if (*mapping)
		return 0;

	int error = take_new(mapping, device, entries, capacity);

	/* A mapping that is too small still serves, a piece at a time. */
	if (error)
		*mapping = take_existing(device, entries, 1, true);
	return *mapping ? 0 : error;
}
