// SPDX-License-Identifier: MIT
/* The jobs that make one call for each item: a row each, and its public function. */

#include <fcntl.h>
#include <sys/socket.h>

#include "one_call.h"

#define STAT_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH)

static const struct {
	struct bd_one_call stat, readlink, unlink, send;
} table = {
	.stat = { SYS_newfstatat, BD_PATH_TO_STAT },
	.readlink = { SYS_readlinkat, BD_PATH_TO_TEXT },
	.unlink = { SYS_unlinkat, BD_PATH_TO_ERROR },
	.send = { SYS_sendto, BD_FD_TO_COUNT },
};

int batchdev_stat_many(int dir_fd, const char *const *paths, size_t count, int flags,
		       struct batchdev_stat *stats, const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { dir_fd, paths, count, stats, { flags } };

	return flags & ~STAT_FLAGS ? -EINVAL : bd_one_call_run(&table.stat, &items, options);
}

int batchdev_readlink_many(int dir_fd, const char *const *paths, size_t count,
			   batchdev_receiver *receive, void *context,
			   const struct batchdev_options *options)
{
	struct bd_sink sink = { .receive = receive, .context = context };
	const struct bd_one_call_items items = { dir_fd, paths, count, &sink, { 0 } };

	return receive ? bd_one_call_run(&table.readlink, &items, options) : -EINVAL;
}

int batchdev_unlink_many(int dir_fd, const char *const *paths, size_t count, int *errors,
			 const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { dir_fd, paths, count, errors, { 0 } };

	return bd_one_call_run(&table.unlink, &items, options);
}

int batchdev_send_many(const int *sockets, size_t count, const void *data, size_t size,
		       ssize_t *sent, const struct batchdev_options *options)
{
	const struct bd_one_call_items items = {
		-1, sockets, count, sent, { (uintptr_t)data, size, MSG_DONTWAIT | MSG_NOSIGNAL }
	};
	struct bd_lane alone;

	/* A socket may be listed twice, and its sends must not overtake each other. */
	bd_lane_obey(&alone, options);
	return size && !data ? -EINVAL : bd_one_call_run(&table.send, &items, &alone.options);
}
