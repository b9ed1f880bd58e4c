// SPDX-License-Identifier: MIT

#include "write_flush.h"

#include <fcntl.h>
#include <limits.h>

#include "engine/engine.h"

static int flush(struct bd_chunk *chunk, const char *directory)
{
	struct bd_executor *executor = chunk->executor;
	struct batchdev_op sync = BD_CALL(fsync, 1);

	sync.references = 1;
	batchdev_clear(executor->batch);
	bd_executor_add(executor, BD_CALL(openat, chunk->job->paths.dir_fd,
					  (uintptr_t)(*directory ? directory : "."),
					  O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	bd_executor_add(executor, sync);
	bd_executor_add(executor, (struct batchdev_op){ .nr = SYS_close,
							.references = 1,
							.flags = BATCHDEV_OP_CLEANUP,
							.args = { 2 } });
	if (chunk->error || (chunk->error = bd_executor_run(executor)))
		return -ECANCELED;

	const int64_t opened = executor->batch->results[0].value;
	const int64_t flushed = executor->batch->results[1].value;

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
