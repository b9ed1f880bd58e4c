// SPDX-License-Identifier: MIT
/* The jobs that make one call for each item: a row each, and its public function. */

#include <fcntl.h>
#include <sys/socket.h>

#include "mkdir.h"
#include "one_call.h"

#define MKDIR_FLAGS (BATCHDEV_MKDIR_PARENTS | BATCHDEV_MKDIR_EXIST_OK)
/* RENAME_NOREPLACE, RENAME_EXCHANGE and RENAME_WHITEOUT, which musl does not name. */
#define RENAME_FLAGS 7U

static const struct {
	struct bd_one_call readlink, unlink, send;
	struct bd_one_call link, link_followed, symlink, rename, chmod, utime, mkdir;
} table = {
	.readlink = { SYS_readlinkat, BD_PATH_TO_TEXT, BD_SHARED },
	.unlink = { SYS_unlinkat, BD_PATH_TO_ERROR, BD_SHARED },
	/* A socket may be listed twice, and its sends must not overtake each other. */
	.send = { SYS_sendto, BD_FD_TO_COUNT, BD_ONE_THREAD },
	.link = { SYS_linkat, BD_PAIR_TO_ERROR, BD_IF_INDEPENDENT },
	/* The source may lead to a name that another item makes. */
	.link_followed = { SYS_linkat, BD_PAIR_TO_ERROR, BD_ONE_THREAD },
	.symlink = { SYS_symlinkat, BD_TARGET_TO_ERROR, BD_IF_INDEPENDENT },
	.mkdir = { SYS_mkdirat, BD_PATH_TO_ERROR, BD_IF_INDEPENDENT },
	/* Telling these items apart would take a stat of each, which costs what threads gain. */
	.rename = { SYS_renameat2, BD_PAIR_TO_ERROR, BD_ONE_THREAD, .can_overwrite = true },
	.chmod = { SYS_fchmodat, BD_MODE_TO_ERROR, BD_ONE_THREAD },
	.utime = { SYS_utimensat, BD_TIMES_TO_ERROR, BD_ONE_THREAD },
};

int batchdev_readlink_many(int dir_fd, const char *const *paths, size_t count,
			   batchdev_receiver *receive, void *context,
			   const struct batchdev_options *options)
{
	struct bd_sink sink = { .receive = receive, .context = context };
	const struct bd_one_call_items items = { dir_fd, paths, count, &sink, { 0 }, -1 };

	return receive ? bd_one_call_run(&table.readlink, &items, options) : -EINVAL;
}

int batchdev_unlink_many(int dir_fd, const char *const *paths, size_t count, int *errors,
			 const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { dir_fd, paths, count, errors, { 0 }, -1 };

	return bd_one_call_run(&table.unlink, &items, options);
}

int batchdev_send_many(const int *sockets, size_t count, const void *data, size_t size,
		       ssize_t *sent, const struct batchdev_options *options)
{
	const struct bd_one_call_items items = {
		-1, sockets, count, sent, { (uintptr_t)data, size, MSG_DONTWAIT | MSG_NOSIGNAL }, -1
	};

	return size && !data ? -EINVAL : bd_one_call_run(&table.send, &items, options);
}

int batchdev_link_many(int source_dir_fd, int destination_dir_fd, const struct batchdev_pair *pairs,
		       size_t count, int flags, int *errors, const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { destination_dir_fd, pairs,	   count, errors,
						 { flags },	     source_dir_fd };

	if (flags & ~AT_SYMLINK_FOLLOW)
		return -EINVAL;
	return bd_one_call_run(flags ? &table.link_followed : &table.link, &items, options);
}

int batchdev_symlink_many(int dir_fd, const struct batchdev_pair *pairs, size_t count, int *errors,
			  const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { dir_fd, pairs, count, errors, { 0 }, -1 };

	return bd_one_call_run(&table.symlink, &items, options);
}

int batchdev_rename_many(int source_dir_fd, int destination_dir_fd,
			 const struct batchdev_pair *pairs, size_t count, unsigned int flags,
			 int *errors, const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { destination_dir_fd, pairs,	   count, errors,
						 { flags },	     source_dir_fd };

	return flags & ~RENAME_FLAGS ? -EINVAL : bd_one_call_run(&table.rename, &items, options);
}

int batchdev_chmod_many(int dir_fd, const struct batchdev_mode *modes, size_t count, int *errors,
			const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { dir_fd, modes, count, errors, { 0 }, -1 };

	return bd_one_call_run(&table.chmod, &items, options);
}

int batchdev_utime_many(int dir_fd, const struct batchdev_times *times, size_t count, int flags,
			int *errors, const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { dir_fd, times, count, errors, { flags }, -1 };

	return flags & ~AT_SYMLINK_NOFOLLOW ? -EINVAL
					    : bd_one_call_run(&table.utime, &items, options);
}

int batchdev_mkdir_many(int dir_fd, const char *const *paths, size_t count, mode_t mode,
			unsigned int flags, int *errors, const struct batchdev_options *options)
{
	const struct bd_one_call_items items = { dir_fd, paths, count, errors, { mode }, -1 };

	if (flags & ~MKDIR_FLAGS)
		return -EINVAL;
	if (flags)
		return bd_make_directories(dir_fd, paths, count, mode, flags, errors, options);
	return bd_one_call_run(&table.mkdir, &items, options);
}
