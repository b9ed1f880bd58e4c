// SPDX-License-Identifier: MIT
/* The jobs that make one call for each item: stat, readlink, unlink and send. */

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "job.h"
#include "shortcut.h"

#define CHUNK 1024
/* Fewer, as each link takes PATH_MAX bytes of room. */
#define LINK_CHUNK 256
#define STAT_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH)

struct stat_job {
	const struct bd_place *places;
	int flags;
	struct batchdev_stat *stats;
};

static inline struct batchdev_op make_stat(void *context, size_t index, size_t row)
{
	const struct stat_job *job = context;

	(void)row;
	return BD_JOB_CALL(newfstatat, job->places[index].dir_fd,
			   (uintptr_t)job->places[index].path, (uintptr_t)&job->stats[index].status,
			   job->flags);
}

static inline int settle_stat(void *context, size_t index, size_t row, int64_t result)
{
	struct batchdev_stat *record = &((struct stat_job *)context)->stats[index];

	(void)row;
	if (result < 0)
		record->status = (struct stat){ 0 };
	record->error = (int)result;
	record->reserved = 0;
	return 0;
}

int batchdev_stat_many(int dir_fd, const char *const *paths, size_t count, int flags,
		       struct batchdev_stat *stats, const struct batchdev_options *options)
{
	struct bd_shortcuts shortcuts = { .dir_fd = dir_fd };
	struct bd_place places[CHUNK];
	int error = 0;

	if (!bd_job_has_paths(paths, count) || (count && !stats) || (flags & ~STAT_FLAGS))
		return -EINVAL;
	for (size_t first = 0; !error && first < count;) {
		const size_t rows = bd_shortcuts_plan(&shortcuts, paths + first,
						      bd_job_min(count - first, CHUNK), places);
		struct stat_job job = { places, flags, stats + first };

		error = bd_job_each(&job, rows, CHUNK, make_stat, settle_stat, options);
		first += rows;
	}
	bd_shortcuts_close(&shortcuts);
	return error;
}

struct readlink_job {
	int dir_fd;
	const char *const *paths;
	char (*targets)[PATH_MAX];
	batchdev_receiver *receive;
	void *context;
};

static inline struct batchdev_op make_readlink(void *context, size_t index, size_t row)
{
	const struct readlink_job *job = context;

	return BD_JOB_CALL(readlinkat, job->dir_fd, (uintptr_t)job->paths[index],
			   (uintptr_t)job->targets[row], PATH_MAX);
}

static inline int settle_readlink(void *context, size_t index, size_t row, int64_t result)
{
	const struct readlink_job *job = context;

	/* A target that fills its room may have been cut. */
	if (result == PATH_MAX)
		result = -ENAMETOOLONG;
	return job->receive(job->context, index, result < 0 ? NULL : job->targets[row], result);
}

int batchdev_readlink_many(int dir_fd, const char *const *paths, size_t count,
			   batchdev_receiver *receive, void *context,
			   const struct batchdev_options *options)
{
	struct readlink_job job = { dir_fd, paths, NULL, receive, context };

	if (!bd_job_has_paths(paths, count) || !receive)
		return -EINVAL;
	if (!count)
		return 0;
	job.targets = malloc(bd_job_min(count, LINK_CHUNK) * PATH_MAX);
	if (!job.targets)
		return -ENOMEM;

	const int error =
		bd_job_each(&job, count, LINK_CHUNK, make_readlink, settle_readlink, options);

	free(job.targets);
	return error;
}

struct unlink_job {
	int dir_fd;
	const char *const *paths;
	int *errors;
};

static inline struct batchdev_op make_unlink(void *context, size_t index, size_t row)
{
	const struct unlink_job *job = context;

	(void)row;
	return BD_JOB_CALL(unlinkat, job->dir_fd, (uintptr_t)job->paths[index], 0);
}

static inline int settle_unlink(void *context, size_t index, size_t row, int64_t result)
{
	(void)row;
	((struct unlink_job *)context)->errors[index] = (int)result;
	return 0;
}

int batchdev_unlink_many(int dir_fd, const char *const *paths, size_t count, int *errors,
			 const struct batchdev_options *options)
{
	struct unlink_job job = { dir_fd, paths, errors };

	if (!bd_job_has_paths(paths, count) || (count && !errors))
		return -EINVAL;
	for (size_t i = 0; i < count; i++)
		errors[i] = -ECANCELED;
	return bd_job_each(&job, count, CHUNK, make_unlink, settle_unlink, options);
}

struct send_job {
	const int *sockets;
	const void *data;
	size_t size;
	ssize_t *sent;
};

static inline struct batchdev_op make_send(void *context, size_t index, size_t row)
{
	const struct send_job *job = context;

	(void)row;
	return BD_JOB_CALL(sendto, job->sockets[index], (uintptr_t)job->data, job->size,
			   MSG_DONTWAIT | MSG_NOSIGNAL);
}

static inline int settle_send(void *context, size_t index, size_t row, int64_t result)
{
	(void)row;
	((struct send_job *)context)->sent[index] = result;
	return 0;
}

int batchdev_send_many(const int *sockets, size_t count, const void *data, size_t size,
		       ssize_t *sent, const struct batchdev_options *options)
{
	struct send_job job = { sockets, data, size, sent };

	if ((count && (!sockets || !sent)) || (size && !data))
		return -EINVAL;
	for (size_t i = 0; i < count; i++)
		sent[i] = -ECANCELED;
	return bd_job_each(&job, count, CHUNK, make_send, settle_send, options);
}
