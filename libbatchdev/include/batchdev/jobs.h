/* SPDX-License-Identifier: MIT */
/*
 * Common jobs, one call each: stat, read, write, unlink, send and sample.
 *
 * A job takes its items in order and tries every one, with the effects that a
 * loop of plain calls would have. An item's failure is a negative errno in its
 * own result. The job itself returns 0, or:
 *   -ECANCELED  abandoned through options; no descriptor or temporary file is left
 *   -EINVAL     unknown flags, or a NULL array or path; no item was tried
 *   -ENOMEM, or any other error of batchdev_run()
 *
 * Relative paths start at dir_fd, which may be AT_FDCWD. A call that a signal
 * interrupts is made again. Whatever the count, a job needs one descriptor and a few
 * MiB of memory. While the lower half of RLIMIT_NOFILE has room, it may hold up to
 * eight directories open too.
 *
 * With threads in the options, those figures are for each thread. Effects then keep
 * their order only among paths whose directory is spelt alike. Sends use one thread.
 */
#ifndef BATCHDEV_JOBS_H
#define BATCHDEV_JOBS_H

#include <batchdev/backend.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

BATCHDEV_BEGIN_DECLS

struct batchdev_stat {
	struct stat status; /* all zero if there is an error */
	int error;	    /* 0, or a negative errno */
	int reserved;
};

/* Fill stats[0] to stats[count - 1]. flags are those of fstatat(2): AT_SYMLINK_NOFOLLOW, ... */
int batchdev_stat_many(int dir_fd, const char *const *paths, size_t count, int flags,
		       struct batchdev_stat *stats, const struct batchdev_options *options);

/*
 * Given each item in order: size bytes at data, good until it returns, or NULL
 * and a negative errno as size. Non-zero ends the job, which returns that value.
 */
typedef int batchdev_receiver(void *context, size_t index, const void *data, ssize_t size);

#define BATCHDEV_ANY_SIZE SIZE_MAX

/*
 * Read each file until a read gives 0. One with more than max_size bytes is
 * -EFBIG. A file is held whole, so memory also grows with the largest.
 */
int batchdev_read_many(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		       batchdev_receiver *receive, void *context,
		       const struct batchdev_options *options);

/* The target of each symbolic link, with no NUL after it. */
int batchdev_readlink_many(int dir_fd, const char *const *paths, size_t count,
			   batchdev_receiver *receive, void *context,
			   const struct batchdev_options *options);

struct batchdev_file {
	const char *path;
	const void *data;
	size_t size;
};

/*
 * Write a temporary file beside the path and rename it into place. A file that
 * was there hands on its permissions and ACL and, where allowed, its owner, group
 * and extended attributes. Nobody gains access. A symbolic link is itself replaced.
 */
#define BATCHDEV_WRITE_ATOMIC (1U << 0)
/* Flush each file, and then its directory. */
#define BATCHDEV_WRITE_FSYNC (1U << 1)

/*
 * Create or replace each file. A new one gets mode, less the umask.
 *
 * In this job and the next two, the results hold even if the job ends early:
 * an item that it did not finish has -ECANCELED.
 */
int batchdev_write_many(int dir_fd, const struct batchdev_file *files, size_t count, mode_t mode,
			unsigned int flags, int *errors, const struct batchdev_options *options);

int batchdev_unlink_many(int dir_fd, const char *const *paths, size_t count, int *errors,
			 const struct batchdev_options *options);

/* An item of a job that takes two paths, in the order of rename(2). */
struct batchdev_pair {
	const char *source, *destination;
};

/* Send once to each socket, with no blocking or SIGPIPE. sent[i] may be less than size. */
int batchdev_send_many(const int *sockets, size_t count, const void *data, size_t size,
		       ssize_t *sent, const struct batchdev_options *options);

/*
 * Files to be read again and again. Those like /proc/PID/stat, whose paths keep their
 * meaning, stay open: up to 4,096 of them, and only on descriptors below half of
 * RLIMIT_NOFILE. The sampler owns those until it is freed. The rest are opened each time.
 */
struct batchdev_sampler;

/* The paths are copied, and need not exist yet. Free *sampler with batchdev_sampler_free(). */
int batchdev_sampler_new(struct batchdev_sampler **sampler, const char *const *paths, size_t count,
			 const struct batchdev_options *options);
void batchdev_sampler_free(struct batchdev_sampler *sampler);

/* Give what batchdev_read_many() would give now. -EBUSY while it is in another sample. */
int batchdev_sampler_sample(struct batchdev_sampler *sampler, batchdev_receiver *receive,
			    void *context, const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
