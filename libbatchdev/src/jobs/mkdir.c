// SPDX-License-Identifier: MIT
/*
 * A row is mkdir and then, if that failed and a directory there would do, stat. If parents may
 * be missing, a row that fails ends the batch, since the next rows may need what it makes.
 */

#include <limits.h>

#include "engine/engine.h"
#include "one_call.h"

#define FLAGS (BATCHDEV_MKDIR_PARENTS | BATCHDEV_MKDIR_EXIST_OK)
#define MOST_ROWS 256
#define PARENT_MODE 0777

struct request {
	mode_t mode;
	bool makes_parents, may_exist;
	int *errors;
};

static struct stat *status_of(const struct bd_chunk *chunk, size_t row)
{
	return (struct stat *)chunk->scratch + row;
}

static bool prep(struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;
	const struct bd_place place = chunk->places[row];
	struct batchdev_op op =
		BD_CALL(mkdirat, place.dir_fd, (uintptr_t)place.path, request->mode);

	if (request->may_exist) {
		op.skip[BATCHDEV_JUMP_ZERO] = 1;
		bd_executor_add(chunk->executor, op);
		op = BD_CALL(newfstatat, place.dir_fd, (uintptr_t)place.path,
			     (uintptr_t)status_of(chunk, row), 0);
	}
	if (request->makes_parents)
		op.skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	bd_executor_add(chunk->executor, op);
	return true;
}

static int call(struct bd_chunk *chunk, struct batchdev_op op)
{
	return (int)bd_executor_call(chunk->executor, op, &chunk->error);
}

/* Any error may hide that the directory is there: EACCES and EROFS can come before EEXIST. */
static int make_one(struct bd_chunk *chunk, const char *path, mode_t mode, bool may_exist)
{
	const int dir_fd = chunk->job->paths.dir_fd;
	const int error = call(chunk, BD_CALL(mkdirat, dir_fd, (uintptr_t)path, mode));
	struct stat status = { 0 };

	if (!error || error == -ENOENT || !may_exist)
		return error;
	call(chunk, BD_CALL(newfstatat, dir_fd, (uintptr_t)path, (uintptr_t)&status, 0));
	if (chunk->error)
		return -ECANCELED;
	return S_ISDIR(status.st_mode) ? 0 : error;
}

/* The length of the path's first `length` bytes, less any slashes and "/." at their end. */
static size_t trimmed(const char *path, size_t length)
{
	while (length > 1 && (path[length - 1] == '/' || !memcmp(path + length - 2, "/.", 2)))
		length--;
	return length;
}

/* For a path that gave ENOENT: go up until a directory can be made, and then down again. */
static int make_with_parents(struct bd_chunk *chunk, const char *whole)
{
	const struct request *request = chunk->context;
	const size_t length = trimmed(whole, strlen(whole));
	char path[PATH_MAX];
	size_t end = length;
	int error = -ENOENT;

	if (length >= sizeof(path))
		return -ENAMETOOLONG;
	*(char *)mempcpy(path, whole, length) = '\0';
	while (error == -ENOENT && bd_parent_length(path) > 1) {
		end = trimmed(path, bd_parent_length(path));
		path[end] = '\0';
		error = make_one(chunk, path, PARENT_MODE, true);
	}
	if (end == length)
		return make_one(chunk, path, request->mode, request->may_exist);
	while (!error) {
		path[end] = whole[end];
		end += strlen(path + end);
		if (end == length)
			return make_one(chunk, path, request->mode, request->may_exist);
		error = make_one(chunk, path, PARENT_MODE, true);
	}
	return error;
}

static enum bd_outcome complete(struct bd_chunk *chunk, size_t row)
{
	const struct request *request = chunk->context;
	const size_t ops = chunk->job->ops_per_row;
	const struct batchdev_result *made = chunk->executor->batch->results + row * ops;
	const struct batchdev_result *last = made + ops - 1;
	int *error = &request->errors[chunk->first + row];

	if (made->status == BATCHDEV_STATUS_NOT_RUN ||
	    (made->value && last->status == BATCHDEV_STATUS_NOT_RUN))
		return BD_UNFINISHED;
	*error = (int)made->value;
	if (!*error)
		return BD_DONE;
	if (!last->value) {
		if (S_ISDIR(status_of(chunk, row)->st_mode))
			*error = 0;
		return BD_DONE;
	}
	if (!request->makes_parents)
		return BD_DONE;
	if (*error == -ENOENT)
		*error = make_with_parents(chunk, chunk->places[row].path);
	return BD_DONE_LAST;
}

BD_JOB_ROWS(run_rows, prep, complete)

int batchdev_mkdir_many(int dir_fd, const char *const *paths, size_t count, mode_t mode,
			unsigned int flags, int *errors, const struct batchdev_options *options)
{
	struct request request = { .mode = mode,
				   .makes_parents = flags & BATCHDEV_MKDIR_PARENTS,
				   .may_exist = flags & BATCHDEV_MKDIR_EXIST_OK,
				   .errors = errors };
	const struct bd_job job = { .run_rows = run_rows,
				    .most_rows = MOST_ROWS,
				    .ops_per_row = 1 + request.may_exist,
				    .scratch_per_row = sizeof(struct stat),
				    .needs_one_thread = true,
				    .count = count,
				    .paths = BD_PATHS(dir_fd, paths),
				    .context = &request };

	/* With no flag, an item is one call. */
	if (!flags)
		return bd_one_call_run(&(struct bd_one_call){ SYS_mkdirat, BD_PATH_TO_ERROR,
							      BD_IF_INDEPENDENT, dir_fd, paths,
							      count, errors, .rest = { mode } },
				       options);
	if ((flags & ~FLAGS) || (count && !errors))
		return -EINVAL;
	for (size_t index = 0; index < count; index++)
		errors[index] = -ECANCELED;
	return bd_engine_run(&job, options);
}
