/* SPDX-License-Identifier: MIT */
/*
 * Copying ops and results between a batch and a mapping. Their sizes are known, so
 * unlike memcpy() this has no start-up cost, which small batches would feel.
 */
#ifndef BD_TRANSFER_H
#define BD_TRANSFER_H

#include <linux/batchdev.h>
#include <stddef.h>

static inline void bd_transfer_ops(struct batchdev_op *to, const struct batchdev_op *from,
				   size_t count)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		to[i] = from[i];
		/* Or the compiler makes a memcpy() of it. */
		__asm__("" : "+r"(to));
	}
}

static inline void bd_transfer_results(struct batchdev_result *to,
				       const struct batchdev_result *from, size_t count)
{
	if (count % 2)
		to[0] = from[0];
#pragma GCC unroll 4
	/* Counting up to zero needs no comparison. */
	for (ptrdiff_t i = -(ptrdiff_t)(count - count % 2); i; i += 2) {
		(to + count)[i] = (from + count)[i];
		(to + count)[i + 1] = (from + count)[i + 1];
		__asm__("" ::: "memory");
	}
}

#endif
