// SPDX-License-Identifier: MIT
/* Calls on small files, each unit on a file of its own. */

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixtures.h"
#include "support.h"
#include "workload.h"

#define BUFFER_SIZE 1024
#define SLEEPERS 32

/* A run has one workload, so they share these. */
static char (*paths)[PATH_SIZE];
static char (*buffers)[BUFFER_SIZE];
static struct statx *extended_stats;
static struct stat *stats;

static void choose_tree_files(size_t units)
{
	paths = allocate(units, sizeof(*paths));
	for (size_t unit = 0; unit < units; unit++)
		tree_path(paths[unit], unit);
}

static struct step open_step(size_t unit)
{
	struct step step = STEP(SYS_openat, batchdev_int(AT_FDCWD), batchdev_ptr(paths[unit]),
				batchdev_int(O_RDONLY));

	step.opaque = true;
	return step;
}

static void statx_plan(struct step *steps, size_t units)
{
	choose_tree_files(units);
	extended_stats = allocate(units, sizeof(*extended_stats));
	for (size_t unit = 0; unit < units; unit++)
		steps[unit] = STEP(SYS_statx, batchdev_int(AT_FDCWD), batchdev_ptr(paths[unit]),
				   batchdev_int(STATX_FLAGS), batchdev_int(STATX_BASIC_STATS),
				   batchdev_ptr(&extended_stats[unit]));
}

static void statx_direct(int64_t *results, size_t units)
{
	for (size_t unit = 0; unit < units; unit++)
		results[unit] = raw(statx(AT_FDCWD, paths[unit], STATX_FLAGS, STATX_BASIC_STATS,
					  &extended_stats[unit]));
}

static void statx_queue(struct io_uring *ring, size_t units)
{
	for (size_t unit = 0; unit < units; unit++) {
		struct io_uring_sqe *sqe = next_sqe(ring);

		io_uring_prep_statx(sqe, AT_FDCWD, paths[unit], STATX_FLAGS, STATX_BASIC_STATS,
				    &extended_stats[unit]);
		sqe->user_data = unit;
	}
}

static uint64_t statx_clean_up(const int64_t *results, size_t units)
{
	uint64_t digest = 0;

	(void)results;
	for (struct statx *status = extended_stats; status < extended_stats + units; status++) {
		digest = digest_word(digest_word(digest, status->stx_ino), status->stx_size);
		status->stx_ino = status->stx_size = 0;
	}
	return digest;
}

const struct workload workload_statx = {
	.name = "statx",
	.steps = 1,
	.plan = statx_plan,
	.direct = statx_direct,
	.clean_up = statx_clean_up,
	.uring_queue = statx_queue,
};

enum {
	READ_OPEN,
	READ_READ,
	READ_CLOSE,
	READ_STEPS
};

static void read_plan(struct step *steps, size_t units)
{
	buffers = allocate(units, sizeof(*buffers));
	for (size_t unit = 0; unit < units; unit++, steps += READ_STEPS) {
		const struct batchdev_arg fd = batchdev_ref(unit * READ_STEPS + READ_OPEN);

		steps[READ_OPEN] = open_step(unit);
		steps[READ_READ] =
			STEP(SYS_read, fd, batchdev_ptr(buffers[unit]), batchdev_int(BUFFER_SIZE));
		steps[READ_CLOSE] = STEP(SYS_close, fd);
	}
}

static void tree_read_plan(struct step *steps, size_t units)
{
	choose_tree_files(units);
	read_plan(steps, units);
}

static void proc_read_plan(struct step *steps, size_t units)
{
	paths = allocate(units, sizeof(*paths));
	for (size_t unit = 0; unit < units; unit++) {
		if (unit < SLEEPERS)
			start_sleeper(paths[unit]);
		else
			strcpy(paths[unit], paths[unit % SLEEPERS]);
	}
	read_plan(steps, units);
}

static void read_direct(int64_t *results, size_t units)
{
	for (size_t unit = 0; unit < units; unit++, results += READ_STEPS) {
		const int fd = raw(open(paths[unit], O_RDONLY));

		results[READ_OPEN] = fd;
		results[READ_READ] = raw(read(fd, buffers[unit], BUFFER_SIZE));
		results[READ_CLOSE] = raw(close(fd));
	}
}

static int read_register(struct io_uring *ring, size_t units)
{
	return io_uring_register_files_sparse(ring, units);
}

static void read_queue(struct io_uring *ring, size_t units)
{
	for (size_t unit = 0; unit < units; unit++) {
		struct io_uring_sqe *sqe = next_sqe(ring);

		io_uring_prep_openat_direct(sqe, AT_FDCWD, paths[unit], O_RDONLY, 0, unit);
		sqe->flags = IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS;
		sqe->user_data = unit * READ_STEPS + READ_OPEN;

		/* A short read would break an ordinary link. */
		sqe = next_sqe(ring);
		io_uring_prep_read(sqe, unit, buffers[unit], BUFFER_SIZE, 0);
		sqe->flags = IOSQE_FIXED_FILE | IOSQE_IO_HARDLINK;
		sqe->user_data = unit * READ_STEPS + READ_READ;

		sqe = next_sqe(ring);
		io_uring_prep_close_direct(sqe, unit);
		sqe->user_data = unit * READ_STEPS + READ_CLOSE;
	}
}

static uint64_t read_clean_up(const int64_t *results, size_t units)
{
	uint64_t digest = 0;

	for (size_t unit = 0; unit < units; unit++, results += READ_STEPS) {
		if (results[READ_READ] > 0)
			digest = digest_bytes(digest, buffers[unit], results[READ_READ]);
		buffers[unit][0] = '\0';
	}
	return digest;
}

#define READING                                                                \
	.steps = READ_STEPS, .direct = read_direct, .clean_up = read_clean_up, \
	.uring_queue = read_queue, .uring_register = read_register, .uring_silent = 1

const struct workload workload_open_read_close = {
	.name = "open_read_close",
	.plan = tree_read_plan,
	READING,
};

const struct workload workload_proc_read = {
	.name = "proc_read",
	.plan = proc_read_plan,
	READING,
};

enum {
	MAP_OPEN,
	MAP_FSTAT,
	MAP_LOAD,
	MAP_MMAP,
	MAP_CLOSE,
	MAP_STEPS
};

static void mmap_plan(struct step *steps, size_t units)
{
	choose_tree_files(units);
	stats = allocate(units, sizeof(*stats));
	for (size_t unit = 0; unit < units; unit++, steps += MAP_STEPS) {
		const struct batchdev_arg fd = batchdev_ref(unit * MAP_STEPS + MAP_OPEN);
		const struct batchdev_arg size = batchdev_ref(unit * MAP_STEPS + MAP_LOAD);

		steps[MAP_OPEN] = open_step(unit);
		steps[MAP_FSTAT] = STEP(SYS_fstat, fd, batchdev_ptr(&stats[unit]));
		steps[MAP_LOAD] = STEP(BATCHDEV_NR_LOAD, batchdev_ptr(&stats[unit].st_size));
		steps[MAP_MMAP] = STEP(SYS_mmap, batchdev_int(0), size, batchdev_int(PROT_READ),
				       batchdev_int(MAP_PRIVATE), fd, batchdev_int(0));
		steps[MAP_CLOSE] = STEP(SYS_close, fd);
		steps[MAP_LOAD].opaque = steps[MAP_MMAP].opaque = true;
	}
}

static void mmap_direct(int64_t *results, size_t units)
{
	for (size_t unit = 0; unit < units; unit++, results += MAP_STEPS) {
		const int fd = raw(open(paths[unit], O_RDONLY));

		results[MAP_OPEN] = fd;
		/* Some versions of libc make fstat() a different and dearer call. */
		results[MAP_FSTAT] = raw(syscall(SYS_fstat, fd, &stats[unit]));
		results[MAP_MMAP] = raw(
			(intptr_t)mmap(NULL, stats[unit].st_size, PROT_READ, MAP_PRIVATE, fd, 0));
		results[MAP_CLOSE] = raw(close(fd));
	}
}

static uint64_t mmap_clean_up(const int64_t *results, size_t units)
{
	uint64_t digest = 0;

	for (size_t unit = 0; unit < units; unit++, results += MAP_STEPS) {
		void *mapped = (void *)(intptr_t)results[MAP_MMAP];

		if (results[MAP_MMAP] > 0) {
			digest = digest_bytes(digest, mapped, stats[unit].st_size);
			must(munmap(mapped, stats[unit].st_size), "munmap");
		}
		stats[unit].st_size = 0;
	}
	return digest;
}

const struct workload workload_mmap_file = {
	.name = "mmap_file",
	.steps = MAP_STEPS,
	.loads = 1,
	.single_shot = true,
	.plan = mmap_plan,
	.direct = mmap_direct,
	.clean_up = mmap_clean_up,
};
