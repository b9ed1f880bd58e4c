/* SPDX-License-Identifier: MIT */
/*
 * Build a batch, run it, and read its results.
 *
 * A function that adds an op returns the op's index, counting from 0. The
 * first error in building is kept, and batchdev_run() returns it without
 * running anything, so checking that one call is enough. A batch holds up to
 * BATCHDEV_MAX_OPS ops, at 80 bytes each.
 */
#ifndef BATCHDEV_BATCH_H
#define BATCHDEV_BATCH_H

#include <batchdev/backend.h>
#include <linux/batchdev.h>
#include <stddef.h>

BATCHDEV_BEGIN_DECLS

#define BATCHDEV_MAX_OPS (1 << 30)

struct batchdev_batch;

/* An op's argument. Make one with batchdev_int(), batchdev_ptr() or batchdev_ref(). */
struct batchdev_arg {
	int64_t value;
	int64_t is_reference;
};

static inline struct batchdev_arg batchdev_int(int64_t value)
{
	struct batchdev_arg arg = { value, 0 };

	return arg;
}

static inline struct batchdev_arg batchdev_ptr(const void *pointer)
{
	return batchdev_int((intptr_t)pointer);
}

/* The result of an earlier op. If that fails or does not run, its user does not run. */
static inline struct batchdev_arg batchdev_ref(int op)
{
	struct batchdev_arg arg = { op, 1 };

	return arg;
}

/* An empty batch, or NULL if memory is short. Free it with batchdev_free(). */
struct batchdev_batch *batchdev_new(void);
void batchdev_free(struct batchdev_batch *batch);

/* Drop all ops, labels, results and any kept error. The memory stays for reuse. */
void batchdev_clear(struct batchdev_batch *batch);

/* The number of ops. */
int batchdev_count(const struct batchdev_batch *batch);

/* Any system call. EINTR is its result, as with syscall(2). */
int batchdev_syscall(struct batchdev_batch *batch, long nr, const struct batchdev_arg *args,
		     size_t arg_count);

/* In C: BATCHDEV_SYSCALL(batch, SYS_flock, batchdev_ref(fd), batchdev_int(LOCK_EX)). */
#define BATCHDEV_SYSCALL(batch, nr, ...)                                          \
	batchdev_syscall(batch, nr, (const struct batchdev_arg[]){ __VA_ARGS__ }, \
			 sizeof((const struct batchdev_arg[]){ __VA_ARGS__ }) /   \
				 sizeof(struct batchdev_arg))

/*
 * In-line ops, which make no system call. size is 1, 2, 4 or 8; a load
 * zero-extends. A constant address must be valid, like any pointer in C. One
 * that is a reference is checked when the op runs, and may give EFAULT. The
 * emulator does that with process_vm_readv(2) and process_vm_writev(2), which a
 * seccomp filter must allow.
 */
int batchdev_load(struct batchdev_batch *batch, struct batchdev_arg address, size_t size);
int batchdev_store(struct batchdev_batch *batch, struct batchdev_arg address,
		   struct batchdev_arg value, size_t size);
int batchdev_add(struct batchdev_batch *batch, struct batchdev_arg a, struct batchdev_arg b);
int batchdev_sub(struct batchdev_batch *batch, struct batchdev_arg a, struct batchdev_arg b);
int batchdev_and(struct batchdev_batch *batch, struct batchdev_arg a, struct batchdev_arg b);

/* Change argument number `position`, counting from 0, of an op. */
int batchdev_set_arg(struct batchdev_batch *batch, int op, unsigned int position,
		     struct batchdev_arg arg);

/* An op's BATCHDEV_OP_* flags. */
int batchdev_get_flags(const struct batchdev_batch *batch, int op);
int batchdev_set_flags(struct batchdev_batch *batch, int op, unsigned int flags);

/* Outcomes, to be or-ed. An op that did not run, or an in-line one below zero, has "failed". */
#define BATCHDEV_ON_FAILED (1U << BATCHDEV_JUMP_FAILED)
#define BATCHDEV_ON_ZERO (1U << BATCHDEV_JUMP_ZERO)
#define BATCHDEV_ON_POSITIVE (1U << BATCHDEV_JUMP_POSITIVE)

/* The label, in every batch, that follows the last op. */
#define BATCHDEV_END 0

/* A new label. Place it once, after each op that jumps to it and before the run. */
int batchdev_label(struct batchdev_batch *batch);

/* Put a label before the next op to be added. */
int batchdev_place(struct batchdev_batch *batch, int label);

/* After these outcomes of op, go on at label. BATCHDEV_ON_FAILED sets BATCHDEV_OP_MAY_FAIL. */
int batchdev_jump(struct batchdev_batch *batch, int op, unsigned int outcomes, int label);

/* Add an op that always jumps. */
int batchdev_goto(struct batchdev_batch *batch, int label);

/*
 * Run the batch from its first op. It can be run again, and added to between
 * runs. It allocates nothing from the heap, so a signal handler may run a batch.
 * A handler that interrupts a run must return to it, in the same process: to end
 * one early, use options->interrupt rather than siglongjmp().
 *
 * Returns 0 once the batch has ended, whether or not its ops failed. Else:
 *   -ECANCELED  abandoned through options; the clean-up ops have run
 *   -EBUSY      the batch is running or queued already
 *   -EINVAL     a label was never placed, or the options or BATCHDEV_BACKEND are bad
 *   -EFAULT     an op took the batch's own memory away
 *   the kept error from building, or why the named backend can't be used
 */
int batchdev_run(struct batchdev_batch *batch, const struct batchdev_options *options);

/* An op's result in the latest run: its value, a negative errno, or BATCHDEV_NOT_RUN. */
int64_t batchdev_get_result(const struct batchdev_batch *batch, int op);

/* BATCHDEV_STATUS_*, which tells an errno from a negative value that an in-line op gave. */
int batchdev_get_status(const struct batchdev_batch *batch, int op);

/* The results of all the ops in the latest run, or NULL. Good until the batch is changed. */
const struct batchdev_result *batchdev_get_results(const struct batchdev_batch *batch);

/* The first op of the latest run that failed without BATCHDEV_OP_MAY_FAIL, or -ENOENT. */
int batchdev_first_failure(const struct batchdev_batch *batch);

BATCHDEV_END_DECLS

#endif
