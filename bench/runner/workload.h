/* SPDX-License-Identifier: MIT */
/* A workload is a unit of a few system calls, repeated, in the form that each contender needs. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <batchdev.h>
#include <errno.h>
#include <liburing.h>

/* A system call, or BATCHDEV_NR_LOAD of a word. References are indices into the plan. */
struct step {
	long nr;
	size_t argc;
	struct batchdev_arg args[BATCHDEV_MAX_ARGS];
	/* A descriptor, say: contenders need only agree on whether it failed. */
	bool opaque;
};

#define STEP(number, ...)                                                        \
	((struct step){ .nr = (number),                                          \
			.argc = sizeof((struct batchdev_arg[]){ __VA_ARGS__ }) / \
				sizeof(struct batchdev_arg),                     \
			.args = { __VA_ARGS__ } })

#define LISTING_MAX 1024

/* Entries of one directory, to be given to statx. */
struct listing {
	int dir_fd;
	size_t count;
	const char **names;
	struct statx *stats;
};

/* How a contender does that. It leaves the record of an entry that failed untouched. */
typedef void stat_listing_fn(void *context, const struct listing *listing);

#define STATX_FLAGS AT_SYMLINK_NOFOLLOW

struct workload {
	const char *name;
	unsigned int steps; /* in a unit */
	unsigned int loads; /* those of the steps that are not calls */
	/* Each run must be cleaned up before the next. */
	bool single_shot;

	/* Make what so many units need, and write their steps. Smaller batches use a prefix. */
	void (*plan)(struct step *steps, size_t units);
	/* Make the calls through libc, with a result for each step. */
	void (*direct)(int64_t *results, size_t units);
	/* Optional. Digest what a run left in memory, and wipe or undo it. */
	uint64_t (*clean_up)(const int64_t *results, size_t units);

	/* Queue the units, with a step's index as user data. NULL if io_uring has no such op. */
	void (*uring_queue)(struct io_uring *ring, size_t units);
	/* Optional. Register descriptors. */
	int (*uring_register)(struct io_uring *ring, size_t units);
	/* Steps in a unit that post no completion on success. */
	unsigned int uring_silent;
	/* Optional. What a result of 0 stands for, where io_uring runs a NOP in the call's place.
	 */
	int64_t (*uring_nop_answer)(void);

	/* For a workload with no plan, as its calls depend on its results. Returns a digest. */
	uint64_t (*walk)(stat_listing_fn *stat_listing, void *context, size_t *calls);
};

extern const struct workload workload_empty_function, workload_vdso, workload_enosys,
	workload_getuid, workload_close_bad_fd, workload_sched_yield, workload_write32,
	workload_statx, workload_open_read_close, workload_mmap_file, workload_proc_read,
	workload_send, workload_du, workload_stat_missing, workload_open_missing,
	workload_stat_in_cwd, workload_stat_link, workload_stat_path, workload_access,
	workload_readlink, workload_fstat_pread;

/* A libc result in the kernel's form. */
static inline int64_t raw(int64_t result)
{
	return result == -1 ? -errno : result;
}

/* The queue is as long as the largest batch, so this never fails. */
static inline struct io_uring_sqe *next_sqe(struct io_uring *ring)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	if (!sqe)
		__builtin_unreachable();
	return sqe;
}

#endif
