/* SPDX-License-Identifier: MIT */
/* Jobs that make one call for each item. What the call takes and gives is its shape. */
#ifndef BD_JOBS_ONE_CALL_H
#define BD_JOBS_ONE_CALL_H

#include "engine/job.h"

enum bd_shape {
	/* call(dir_fd, path, ...), and 0 or a negative errno into an int. */
	BD_PATH_TO_ERROR,
	/* call(dir_fd, path, &status, ...), into a struct batchdev_stat. */
	BD_PATH_TO_STAT,
	/* The same for a struct bd_stat_item, which names its own result. */
	BD_ITEM_TO_STAT,
	/* call(dir_fd, path, text, room), delivered to a sink. */
	BD_PATH_TO_TEXT,
	/* call(fd, ...), and a count or a negative errno into a ssize_t. */
	BD_FD_TO_COUNT,
	/* The rest give what BD_PATH_TO_ERROR does. call(dir_fd, path, mode). */
	BD_MODE_TO_ERROR,
	/* call(dir_fd, path, times, ...). */
	BD_TIMES_TO_ERROR,
	/* call(source_dir_fd, source, dir_fd, destination, ...). */
	BD_PAIR_TO_ERROR,
	/* call(source, dir_fd, destination), where the source is only text. */
	BD_TARGET_TO_ERROR,
};

struct bd_stat_item {
	const char *path;
	struct batchdev_stat *record;
};

/* When the items may go to several threads. */
enum bd_sharing {
	BD_SHARED,
	BD_ONE_THREAD,
	/* The call only adds a name, so independent.h can tell. */
	BD_IF_INDEPENDENT,
};

struct bd_one_call {
	unsigned int nr;
	enum bd_shape shape;
	enum bd_sharing sharing;
	int dir_fd;
	/* Paths, descriptors, or structs that hold paths. */
	const void *array;
	size_t count;
	/* An array, or for BD_PATH_TO_TEXT a struct bd_sink. */
	void *results;
	/* What stands for the dots in the shape. */
	uint64_t rest[3];
	int source_dir_fd;
	/* As in struct bd_job. Only for BD_PAIR_TO_ERROR, with one thread. */
	bool can_overwrite;
	/* Unless it is 0, the most rows in a chunk. Threads start only between chunks. */
	size_t most_rows;
};

int bd_one_call_run(const struct bd_one_call *call, const struct batchdev_options *options);

#endif
