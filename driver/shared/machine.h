/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The whole state of a running batch, which is why it can change backend at any op. */
#ifndef BD_MACHINE_H
#define BD_MACHINE_H

#include <linux/batchdev.h>

/* So that throttling, live patching and the caller's own checks get their turn. */
#define BD_OPS_PER_SUBMIT 1024

#define BD_OP_FLAGS                                                            \
	(BATCHDEV_OP_CLEANUP | BATCHDEV_OP_RETRY | BATCHDEV_OP_ACCEPT_FAILED | \
	 BATCHDEV_OP_MAY_FAIL)

struct bd_machine {
	const struct batchdev_op *ops;
	struct batchdev_result *results;
	__u32 count;
	__u32 flags; /* BATCHDEV_SUBMIT_* */
	struct batchdev_progress progress;
};

/* Where the machine stands once up to limit more ops have their results. */
static inline __u32 bd_machine_end(const struct bd_machine *machine, __u32 limit)
{
	__u32 left = machine->count - machine->progress.cursor;

	return machine->progress.cursor + (left < limit ? left : limit);
}

/* Whether an op with these flags can take this result as an argument. */
static inline _Bool bd_is_usable(const struct batchdev_result *result, unsigned int flags)
{
	return __builtin_expect(result->status == BATCHDEV_STATUS_OK, 1) ||
	       (result->status == BATCHDEV_STATUS_FAILED && (flags & BATCHDEV_OP_ACCEPT_FAILED));
}

#endif
