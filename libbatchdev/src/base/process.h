/* SPDX-License-Identifier: MIT */
/*
 * What the process has of the driver. It lives in pages that fork wipes, so a
 * child starts afresh with no handler to run, and it is guarded by no lock, so a
 * signal handler may use it.
 */
#ifndef BD_PROCESS_H
#define BD_PROCESS_H

#include <linux/batchdev.h>
#include <stdbool.h>
#include <stdint.h>

#define BD_MAX_MAPPINGS 1024

/* A descriptor's number, under a serial that tells it from an earlier one. 0 is none. */
typedef uint64_t bd_device;

/*
 * The shared memory of one ring of the driver's. A run borrows one, and so does a
 * struct batchdev_ring. All but taken and owner are for the thread that took it.
 */
struct bd_mapping {
	bool taken;
	/* The batch that ran here last, which would like to find its ops again. Only a hint. */
	const void *owner;

	bd_device device;
	char *memory;
	uint32_t size;
	uint32_t id;
	uint32_t mask;
	uint32_t *sq_head, *sq_tail, *cq_head, *cq_tail, *notify;
	struct batchdev_submission *sq;
	struct batchdev_completion *cq;
	/* Op 0 is always handed back, and result 0 never ran. Batches go from 1 to capacity. */
	struct batchdev_op *ops;
	struct batchdev_result *results;
	uint32_t capacity;

	/* The ops in it: length of them, from number base on, of the batch with this stamp. */
	uint64_t stamp;
	uint32_t base;
	uint32_t length;
} __attribute__((aligned(64)));

struct bd_process {
	bd_device device;
	/* Why the device could not be opened, if that is likely to last. */
	int open_error;
	uint32_t mapping_count;
	struct bd_mapping mappings[BD_MAX_MAPPINGS];
};

/* NULL until bd_process_make() has succeeded. */
extern struct bd_process *bd_process __attribute__((visibility("hidden")));

int bd_process_make(void);

/* Tells what this process did from what it inherited: never 0, and greater in a child of fork. */
extern unsigned int bd_generation __attribute__((visibility("hidden")));

#endif
