// SPDX-License-Identifier: MIT

#include "parent.h"

#include <fcntl.h>

#define TEMPORARY_PREFIX ".tmp"
#define TEMPORARY_DIGITS 16

bool bd_parent_name_temporary(char name[PATH_MAX], const char *path, uint64_t number)
{
	const size_t length = bd_parent_length(path);

	if (length + sizeof(TEMPORARY_PREFIX) + TEMPORARY_DIGITS > PATH_MAX)
		return false;
	name = stpcpy(mempcpy(name, path, length), TEMPORARY_PREFIX);
	for (int digit = 0; digit < TEMPORARY_DIGITS; digit++, number >>= 4)
		*name++ = "0123456789abcdef"[number & 15];
	*name = '\0';
	return true;
}

static int sync_directory(struct batchdev_batch *batch, int dir_fd, const char *path, int *outcome,
			  const struct batchdev_options *options)
{
	struct batchdev_op flush = BD_JOB_CALL(fsync, 1);

	flush.references = 1;
	batchdev_clear(batch);
	bd_job_add(batch, BD_JOB_CALL(openat, dir_fd, (uintptr_t)(*path ? path : "."),
				      O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	bd_job_add(batch, flush);
	bd_job_add(batch, (struct batchdev_op){ .nr = SYS_close,
						.references = 1,
						.flags = BATCHDEV_OP_CLEANUP,
						.args = { 2 } });

	const int error = bd_job_run(batch, options);
	const int64_t opened = batch->results[0].value, flushed = batch->results[1].value;

	if (error)
		*outcome = -ECANCELED;
	else if (opened < 0)
		*outcome = (int)opened;
	else /* EINVAL: this file system has no way to flush a directory. */
		*outcome = flushed == -EINVAL ? 0 : (int)flushed;
	return error;
}

int bd_parent_sync(struct batchdev_batch *batch, int dir_fd, const struct batchdev_file *files,
		   size_t count, int *errors, const struct batchdev_options *options)
{
	/* The kernel took these paths, so they fit. */
	char synced[PATH_MAX];
	size_t synced_length = SIZE_MAX;
	int outcome = 0, error = 0;

	for (size_t i = 0; i < count; i++) {
		if (errors[i])
			continue;

		const char *path = files[i].path;
		const size_t length = bd_parent_length(path);

		if (!error && (length != synced_length || memcmp(path, synced, length) != 0)) {
			*(char *)mempcpy(synced, path, length) = '\0';
			synced_length = length;
			error = sync_directory(batch, dir_fd, synced, &outcome, options);
		}
		errors[i] = outcome;
	}
	return error;
}
