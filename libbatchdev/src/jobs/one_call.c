// SPDX-License-Identifier: MIT

#include "one_call.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "engine/engine.h"
#include "independent.h"

#define MOST_ROWS 1024
/* Fewer, as each takes PATH_MAX bytes of room. */
#define MOST_TEXT_ROWS 256

_Static_assert(sizeof(struct batchdev_time) == sizeof(struct timespec), "utimensat is given these");

static inline const struct bd_one_call *call_of(const struct bd_chunk *chunk)
{
	return chunk->context;
}

static inline bool add(struct bd_chunk *chunk, uint64_t first, uint64_t second, uint64_t third,
		       uint64_t fourth, uint64_t fifth)
{
	bd_executor_add(chunk->executor,
			(struct batchdev_op){ .nr = call_of(chunk)->nr,
					      .flags = BATCHDEV_OP_RETRY,
					      .args = { first, second, third, fourth, fifth } });
	return true;
}

static inline bool add_on_path(struct bd_chunk *chunk, size_t row, uint64_t third, uint64_t fourth,
			       uint64_t fifth)
{
	const struct bd_place place = chunk->places[row];

	return add(chunk, place.dir_fd, (uintptr_t)place.path, third, fourth, fifth);
}

static inline bool prep_plain(struct bd_chunk *chunk, size_t row)
{
	const uint64_t *rest = call_of(chunk)->rest;

	return add_on_path(chunk, row, rest[0], rest[1], rest[2]);
}

static inline void keep_error(struct bd_chunk *chunk, size_t row, int64_t result)
{
	((int *)call_of(chunk)->results)[chunk->first + row] = (int)result;
}

static inline struct batchdev_stat *stat_of(const struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call *call = call_of(chunk);

	if (chunk->job->paths.stride == sizeof(struct bd_stat_item))
		return ((const struct bd_stat_item *)call->array)[chunk->first + row].record;
	return (struct batchdev_stat *)call->results + chunk->first + row;
}

static inline bool prep_stat(struct bd_chunk *chunk, size_t row)
{
	return add_on_path(chunk, row, (uintptr_t)&stat_of(chunk, row)->status,
			   call_of(chunk)->rest[0], 0);
}

static inline void keep_stat(struct bd_chunk *chunk, size_t row, int64_t result)
{
	/* The status comes first in it, and asking the op is quicker than stat_of(). */
	struct batchdev_stat *record = (void *)(uintptr_t)chunk->executor->batch->ops[row].args[2];

	if (result < 0)
		record->status = (struct stat){ 0 };
	record->error = (int)result;
	record->reserved = 0;
	if (record->status.st_blksize == BD_PROC_BLOCK_SIZE && !record->status.st_blocks &&
	    !major(record->status.st_dev) && !bd_worker_is_caller(chunk->worker) &&
	    bd_may_name_thread(chunk, row))
		bd_leave_to_caller(chunk, row);
}

static inline bool prep_text(struct bd_chunk *chunk, size_t row)
{
	return add_on_path(chunk, row, (uintptr_t)chunk->scratch + row * PATH_MAX, PATH_MAX, 0);
}

static inline void keep_text(struct bd_chunk *chunk, size_t row, int64_t size)
{
	const char *path = chunk->places[row].path;

	/* The links below that one read the same in each of the job's threads. */
	if (!bd_worker_is_caller(chunk->worker) &&
	    !strcmp(path + bd_parent_length(path), "thread-self"))
		bd_leave_to_caller(chunk, row);
	else /* A text that fills its room may have been cut. */
		bd_deliver(chunk, row, chunk->scratch + row * PATH_MAX,
			   size == PATH_MAX ? -ENAMETOOLONG : size);
}

static inline bool prep_on_fd(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call *call = call_of(chunk);
	const int *fds = call->array;

	return add(chunk, fds[chunk->first + row], call->rest[0], call->rest[1], call->rest[2], 0);
}

static inline void keep_count(struct bd_chunk *chunk, size_t row, int64_t result)
{
	((ssize_t *)call_of(chunk)->results)[chunk->first + row] = result;
}

static inline bool prep_mode(struct bd_chunk *chunk, size_t row)
{
	const struct batchdev_mode *modes = call_of(chunk)->array;

	return add_on_path(chunk, row, modes[chunk->first + row].mode, 0, 0);
}

static inline bool prep_times(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call *call = call_of(chunk);
	const struct batchdev_times *times = call->array;

	return add_on_path(chunk, row, (uintptr_t)times[chunk->first + row].times, call->rest[0],
			   0);
}

static inline bool prep_pair(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call *call = call_of(chunk);
	const struct batchdev_pair *pair = call->array;

	pair += chunk->first + row;
	add(chunk, call->source_dir_fd, (uintptr_t)pair->source, call->dir_fd,
	    (uintptr_t)pair->destination, call->rest[0]);
	if (chunk->failed)
		chunk->executor->batch->ops[row].skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	return true;
}

static inline void keep_pair(struct bd_chunk *chunk, size_t row, int64_t result)
{
	if (result < 0)
		bd_item_failed(chunk);
	keep_error(chunk, row, result);
}

static inline bool prep_target(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call *call = call_of(chunk);
	const struct batchdev_pair *pair = call->array;

	pair += chunk->first + row;
	return add(chunk, (uintptr_t)pair->source, call->dir_fd, (uintptr_t)pair->destination, 0,
		   0);
}

/* keep is given the result of each call that was made. */
#define ROWS(name, prep, keep)                                                                \
	static inline enum bd_outcome complete_##name(struct bd_chunk *chunk, size_t row)     \
	{                                                                                     \
		const struct batchdev_result *result = &chunk->executor->batch->results[row]; \
                                                                                              \
		if (result->status == BATCHDEV_STATUS_NOT_RUN)                                \
			return BD_UNFINISHED;                                                 \
		keep(chunk, row, result->value);                                              \
		return BD_DONE;                                                               \
	}                                                                                     \
	BD_JOB_ROWS(name, prep, complete_##name)

ROWS(error_rows, prep_plain, keep_error)
ROWS(stat_rows, prep_stat, keep_stat)
ROWS(text_rows, prep_text, keep_text)
ROWS(count_rows, prep_on_fd, keep_count)
ROWS(mode_rows, prep_mode, keep_error)
ROWS(times_rows, prep_times, keep_error)
ROWS(pair_rows, prep_pair, keep_pair)
ROWS(target_rows, prep_target, keep_error)

#define OF(type) .paths.stride = sizeof(type)
#define CHANGES(type) OF(type), .most_rows = MOST_ROWS, .changes_directories = true

static const struct bd_job shapes[] = {
	[BD_PATH_TO_ERROR] = { error_rows, CHANGES(char *) },
	[BD_PATH_TO_STAT] = { stat_rows, OF(char *), .most_rows = MOST_ROWS,
			      .caches_dirfds = true },
	[BD_ITEM_TO_STAT] = { stat_rows, OF(struct bd_stat_item), .most_rows = MOST_ROWS,
			      .caches_dirfds = true },
	[BD_PATH_TO_TEXT] = { text_rows, OF(char *), .most_rows = MOST_TEXT_ROWS,
			      .scratch_per_row = PATH_MAX },
	[BD_FD_TO_COUNT] = { count_rows, .most_rows = MOST_ROWS },
	[BD_MODE_TO_ERROR] = { mode_rows, CHANGES(struct batchdev_mode) },
	[BD_TIMES_TO_ERROR] = { times_rows, CHANGES(struct batchdev_times) },
	[BD_PAIR_TO_ERROR] = { pair_rows, CHANGES(struct batchdev_pair) },
	[BD_TARGET_TO_ERROR] = { target_rows, CHANGES(struct batchdev_pair) },
};

/* The results of calls with effects must hold even if the job ends early. */
static void mark_unfinished(const struct bd_one_call *call)
{
	for (size_t index = 0; shapes[call->shape].changes_directories && index < call->count;
	     index++)
		((int *)call->results)[index] = -ECANCELED;
	for (size_t index = 0; call->shape == BD_FD_TO_COUNT && index < call->count; index++)
		((ssize_t *)call->results)[index] = -ECANCELED;
}

int bd_one_call_run(const struct bd_one_call *call, const struct batchdev_options *options)
{
	const enum bd_shape shape = call->shape;
	const bool has_pairs = shape == BD_PAIR_TO_ERROR || shape == BD_TARGET_TO_ERROR;
	struct bd_job job = shapes[shape];
	const struct bd_paths firsts = { call->source_dir_fd, call->array, job.paths.stride };

	if (!call->count)
		return 0;
	if (!call->array || !call->results)
		return -EINVAL;
	job.ops_per_row = 1;
	job.most_rows = call->most_rows ?: job.most_rows;
	job.can_overwrite = call->can_overwrite;
	job.count = call->count;
	job.context = (void *)call;
	if (job.paths.stride)
		job.paths =
			(struct bd_paths){ call->dir_fd, firsts.first + has_pairs, firsts.stride };
	if (shape == BD_PATH_TO_TEXT)
		job.sink = call->results;
	mark_unfinished(call);
	if (call->sharing == BD_SHARED)
		return bd_engine_run(&job, options);
	if ((job.paths.stride && !bd_paths_are_whole(&job.paths, job.count)) ||
	    (has_pairs && !bd_paths_are_whole(&firsts, job.count)))
		return -EINVAL;

	uint8_t *directories = NULL;
	int error = 0;

	if (call->sharing == BD_IF_INDEPENDENT)
		error = bd_prove_independent(&job.paths, shape == BD_PAIR_TO_ERROR ? &firsts : NULL,
					     job.count, &directories, options);
	job.directories = directories;
	job.needs_one_thread = !directories;
	if (!error)
		error = bd_engine_run(&job, options);
	free(directories);
	return error;
}
