// SPDX-License-Identifier: MIT
/* The jobs that make one call for each item: a function each, which describes its call. */

#include <fcntl.h>
#include <sys/socket.h>

#include "one_call.h"

/* RENAME_NOREPLACE, RENAME_EXCHANGE and RENAME_WHITEOUT, which musl does not name. */
#define RENAME_FLAGS 7U

/* Takes the fields of a struct bd_one_call. */
#define RUN(options, ...) bd_one_call_run(&(const struct bd_one_call){ __VA_ARGS__ }, options)

int batchdev_readlink_many(int dir_fd, const char *const *paths, size_t count,
			   batchdev_receiver *receive, void *context,
			   const struct batchdev_options *options)
{
	struct bd_sink sink = { .receive = receive, .context = context };

	if (!receive)
		return -EINVAL;
	return RUN(options, SYS_readlinkat, BD_PATH_TO_TEXT, BD_SHARED, dir_fd, paths, count,
		   .results = &sink);
}

int batchdev_unlink_many(int dir_fd, const char *const *paths, size_t count, int *errors,
			 const struct batchdev_options *options)
{
	return RUN(options, SYS_unlinkat, BD_PATH_TO_ERROR, BD_SHARED, dir_fd, paths, count,
		   .results = errors);
}

int batchdev_send_many(const int *sockets, size_t count, const void *data, size_t size,
		       ssize_t *sent, const struct batchdev_options *options)
{
	if (size && !data)
		return -EINVAL;
	/* A socket may be listed twice, and its sends must not overtake each other. */
	return RUN(options, SYS_sendto, BD_FD_TO_COUNT, BD_ONE_THREAD, -1, sockets, count, sent,
		   .rest = { (uintptr_t)data, size, MSG_DONTWAIT | MSG_NOSIGNAL });
}

int batchdev_link_many(int source_dir_fd, int destination_dir_fd, const struct batchdev_pair *pairs,
		       size_t count, int flags, int *errors, const struct batchdev_options *options)
{
	if (flags & ~AT_SYMLINK_FOLLOW)
		return -EINVAL;
	/* A source that is followed may lead to a name that another item makes. */
	return RUN(options, SYS_linkat, BD_PAIR_TO_ERROR, flags ? BD_ONE_THREAD : BD_IF_INDEPENDENT,
		   destination_dir_fd, pairs, count, errors, { flags },
		   .source_dir_fd = source_dir_fd);
}

int batchdev_symlink_many(int dir_fd, const struct batchdev_pair *pairs, size_t count, int *errors,
			  const struct batchdev_options *options)
{
	return RUN(options, SYS_symlinkat, BD_TARGET_TO_ERROR, BD_IF_INDEPENDENT, dir_fd, pairs,
		   count, .results = errors);
}

int batchdev_rename_many(int source_dir_fd, int destination_dir_fd,
			 const struct batchdev_pair *pairs, size_t count, unsigned int flags,
			 int *errors, const struct batchdev_options *options)
{
	if (flags & ~RENAME_FLAGS)
		return -EINVAL;
	/* Telling these items apart would take a stat of each, which costs what threads gain. */
	return RUN(options, SYS_renameat2, BD_PAIR_TO_ERROR, BD_ONE_THREAD, destination_dir_fd,
		   pairs, count, errors, { flags }, source_dir_fd, .can_overwrite = true);
}

int batchdev_chmod_many(int dir_fd, const struct batchdev_mode *modes, size_t count, int *errors,
			const struct batchdev_options *options)
{
	return RUN(options, SYS_fchmodat, BD_MODE_TO_ERROR, BD_ONE_THREAD, dir_fd, modes, count,
		   .results = errors);
}

int batchdev_utime_many(int dir_fd, const struct batchdev_times *times, size_t count, int flags,
			int *errors, const struct batchdev_options *options)
{
	if (flags & ~AT_SYMLINK_NOFOLLOW)
		return -EINVAL;
	return RUN(options, SYS_utimensat, BD_TIMES_TO_ERROR, BD_ONE_THREAD, dir_fd, times, count,
		   errors, .rest = { flags });
}
