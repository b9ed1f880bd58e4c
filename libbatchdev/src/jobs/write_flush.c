// SPDX-License-Identifier: MIT

#include "write_flush.h"

#include <batchdev/calls.h>
#include <fcntl.h>

#include "engine/engine.h"

static int flush(struct bd_chunk *chunk, const char *directory)
{
	struct batchdev_batch *batch = chunk->executor->batch;

	batchdev_clear(batch);
	batchdev_openat(batch, batchdev_int(chunk->job->paths.dir_fd), *directory ? directory : ".",
			O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
	batchdev_fsync(batch, batchdev_ref(0));
	batchdev_close(batch, batchdev_ref(0));
	if (chunk->error || (chunk->error = bd_executor_run(chunk->executor)))
		return -ECANCELED;

	const int64_t opened = batch->results[0].value, flushed = batch->results[1].value;

	if (opened < 0)
		return (int)opened;
	/* This file system has no way to flush a directory. */
	return flushed == -EINVAL ? 0 : (int)flushed;
}

void bd_flush_directories(struct bd_chunk *chunk, int *errors)
{
	/* The kernel took these paths, so they fit. */
	char flushed[PATH_MAX];
	size_t flushed_length = SIZE_MAX;
	int outcome = 0;

	for (size_t index = chunk->first; index < chunk->first + chunk->completed; index++) {
		if (errors[index])
			continue;

		const char *path = bd_path_at(&chunk->job->paths, index);
		const size_t length = bd_parent_length(path);

		if (length != flushed_length || memcmp(path, flushed, length) != 0) {
			*(char *)mempcpy(flushed, path, length) = '\0';
			flushed_length = length;
			do
				outcome = flush(chunk, flushed);
			while (bd_await_descriptor(chunk, 0, outcome));
		}
		errors[index] = outcome;
		if (outcome)
			bd_item_failed(chunk);
	}
}
