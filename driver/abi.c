// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The layout of the ABI, pinned at compile time. */

#include <linux/batchdev.h>
#include <linux/build_bug.h>
#include <linux/stddef.h>

#define SIZE(type, size) static_assert(sizeof(struct batchdev_##type) == (size))
#define FIELD(type, field, offset) \
	static_assert(offsetof(struct batchdev_##type, field) == (offset))

SIZE(op, 64);
FIELD(op, nr, 0);
FIELD(op, references, 2);
FIELD(op, flags, 3);
FIELD(op, skip, 4);
FIELD(op, args, 16);

SIZE(result, 16);
FIELD(result, value, 0);
FIELD(result, status, 8);

SIZE(progress, 16);
FIELD(progress, cursor, 0);
FIELD(progress, skip, 4);
FIELD(progress, calls, 8);
FIELD(progress, state, 12);
FIELD(progress, gate, 14);

SIZE(submission, 64);
FIELD(submission, ops, 0);
FIELD(submission, results, 8);
FIELD(submission, count, 16);
FIELD(submission, flags, 20);
FIELD(submission, user_data, 24);
FIELD(submission, progress, 32);
FIELD(submission, reserved, 48);

SIZE(completion, 16);
FIELD(completion, user_data, 0);
FIELD(completion, error, 8);
FIELD(completion, cursor, 12);

SIZE(info, 64);
FIELD(info, flags, 0);
FIELD(info, abi_version, 4);
FIELD(info, features, 8);
FIELD(info, gate, 12);
FIELD(info, ops_per_submit, 16);
FIELD(info, max_rings, 20);
FIELD(info, max_ring_entries, 24);
FIELD(info, max_ring_bytes, 28);
FIELD(info, reserved, 32);

SIZE(queue_offsets, 16);
FIELD(queue_offsets, head, 0);
FIELD(queue_offsets, tail, 4);
FIELD(queue_offsets, mask, 8);
FIELD(queue_offsets, entries, 12);

SIZE(ring_params, 96);
FIELD(ring_params, flags, 0);
FIELD(ring_params, entries, 4);
FIELD(ring_params, data_size, 8);
FIELD(ring_params, id, 12);
FIELD(ring_params, map_offset, 16);
FIELD(ring_params, map_size, 24);
FIELD(ring_params, data, 28);
FIELD(ring_params, sq, 32);
FIELD(ring_params, cq, 48);
FIELD(ring_params, notify, 64);
FIELD(ring_params, reserved, 68);
