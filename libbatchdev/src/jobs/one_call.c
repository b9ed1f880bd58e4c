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

struct calls {
	unsigned int nr;
	struct bd_one_call_items items;
};

static inline bool add(struct bd_chunk *chunk, uint64_t first, uint64_t second, uint64_t third,
		       uint64_t fourth, uint64_t fifth)
{
	const struct calls *calls = chunk->context;

	bd_lane_add(chunk->lane,
		    (struct batchdev_op){ .nr = calls->nr,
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

static inline const struct bd_one_call_items *items_of(const struct bd_chunk *chunk)
{
	return &((const struct calls *)chunk->context)->items;
}

/* False if the call was not made. */
static inline bool get_result(const struct bd_chunk *chunk, size_t row, int64_t *value)
{
	const struct batchdev_result *result = &chunk->lane->batch->results[row];

	*value = result->value;
	return result->status != BATCHDEV_STATUS_NOT_RUN;
}

static inline bool emit_plain(struct bd_chunk *chunk, size_t row)
{
	const uint64_t *rest = items_of(chunk)->rest;

	return add_on_path(chunk, row, rest[0], rest[1], rest[2]);
}

static inline enum bd_outcome settle_error(struct bd_chunk *chunk, size_t row)
{
	int *errors = items_of(chunk)->results;
	int64_t result;

	if (!get_result(chunk, row, &result))
		return BD_UNFINISHED;
	errors[chunk->first + row] = (int)result;
	return BD_DONE;
}

static inline struct batchdev_stat *stat_of(const struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call_items *items = items_of(chunk);

	if (chunk->job->paths.stride == sizeof(struct bd_stat_item))
		return ((const struct bd_stat_item *)items->array)[chunk->first + row].record;
	return (struct batchdev_stat *)items->results + chunk->first + row;
}

static inline bool emit_stat(struct bd_chunk *chunk, size_t row)
{
	return add_on_path(chunk, row, (uintptr_t)&stat_of(chunk, row)->status,
			   items_of(chunk)->rest[0], 0);
}

static inline enum bd_outcome settle_stat(struct bd_chunk *chunk, size_t row)
{
	struct batchdev_stat *record = stat_of(chunk, row);
	int64_t result;

	if (!get_result(chunk, row, &result))
		return BD_UNFINISHED;
	if (result < 0)
		record->status = (struct stat){ 0 };
	record->error = (int)result;
	record->reserved = 0;
	if (record->status.st_blksize == BD_PROC_BLOCK_SIZE && !record->status.st_blocks &&
	    !major(record->status.st_dev) && !bd_member_leads(chunk->member) &&
	    bd_may_name_thread(chunk, row))
		bd_leave_to_caller(chunk, row);
	return BD_DONE;
}

static inline bool emit_text(struct bd_chunk *chunk, size_t row)
{
	return add_on_path(chunk, row, (uintptr_t)chunk->room + row * PATH_MAX, PATH_MAX, 0);
}

static inline enum bd_outcome settle_text(struct bd_chunk *chunk, size_t row)
{
	int64_t size;

	if (!get_result(chunk, row, &size))
		return BD_UNFINISHED;

	const char *path = chunk->places[row].path;

	/* The links below that one read the same in each of the job's threads. */
	if (!bd_member_leads(chunk->member) &&
	    !strcmp(path + bd_parent_length(path), "thread-self"))
		bd_leave_to_caller(chunk, row);
	else /* A text that fills its room may have been cut. */
		bd_deliver(chunk, row, chunk->room + row * PATH_MAX,
			   size == PATH_MAX ? -ENAMETOOLONG : size);
	return BD_DONE;
}

static inline bool emit_on_fd(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call_items *items = items_of(chunk);
	const int *fds = items->array;

	return add(chunk, fds[chunk->first + row], items->rest[0], items->rest[1], items->rest[2],
		   0);
}

static inline enum bd_outcome settle_count(struct bd_chunk *chunk, size_t row)
{
	ssize_t *counts = items_of(chunk)->results;
	int64_t result;

	if (!get_result(chunk, row, &result))
		return BD_UNFINISHED;
	counts[chunk->first + row] = result;
	return BD_DONE;
}

static inline bool emit_mode(struct bd_chunk *chunk, size_t row)
{
	const struct batchdev_mode *modes = items_of(chunk)->array;

	return add_on_path(chunk, row, modes[chunk->first + row].mode, 0, 0);
}

static inline bool emit_times(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call_items *items = items_of(chunk);
	const struct batchdev_times *times = items->array;

	return add_on_path(chunk, row, (uintptr_t)times[chunk->first + row].times, items->rest[0],
			   0);
}

static inline bool emit_pair(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call_items *items = items_of(chunk);
	const struct batchdev_pair *pair = items->array;

	pair += chunk->first + row;
	add(chunk, items->source_dir_fd, (uintptr_t)pair->source, items->dir_fd,
	    (uintptr_t)pair->destination, items->rest[0]);
	if (chunk->failed)
		chunk->lane->batch->ops[row].skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	return true;
}

static inline enum bd_outcome settle_pair(struct bd_chunk *chunk, size_t row)
{
	if (chunk->lane->batch->results[row].status == BATCHDEV_STATUS_FAILED)
		bd_item_failed(chunk);
	return settle_error(chunk, row);
}

static inline bool emit_target(struct bd_chunk *chunk, size_t row)
{
	const struct bd_one_call_items *items = items_of(chunk);
	const struct batchdev_pair *pair = items->array;

	pair += chunk->first + row;
	return add(chunk, (uintptr_t)pair->source, items->dir_fd, (uintptr_t)pair->destination, 0,
		   0);
}

BD_JOB_ROWS(error_rows, emit_plain, settle_error)
BD_JOB_ROWS(stat_rows, emit_stat, settle_stat)
BD_JOB_ROWS(text_rows, emit_text, settle_text)
BD_JOB_ROWS(count_rows, emit_on_fd, settle_count)
BD_JOB_ROWS(mode_rows, emit_mode, settle_error)
BD_JOB_ROWS(times_rows, emit_times, settle_error)
BD_JOB_ROWS(pair_rows, emit_pair, settle_pair)
BD_JOB_ROWS(target_rows, emit_target, settle_error)

#define OF(type) .paths.stride = sizeof(type)
#define CHANGES(type) OF(type), .most_rows = MOST_ROWS, .changes_directories = true

static const struct bd_job shapes[] = {
	[BD_PATH_TO_ERROR] = { error_rows, CHANGES(char *) },
	[BD_PATH_TO_STAT] = { stat_rows, OF(char *), .most_rows = MOST_ROWS,
			      .takes_shortcuts = true },
	[BD_ITEM_TO_STAT] = { stat_rows, OF(struct bd_stat_item), .most_rows = MOST_ROWS,
			      .takes_shortcuts = true },
	[BD_PATH_TO_TEXT] = { text_rows, OF(char *), .most_rows = MOST_TEXT_ROWS,
			      .room_per_row = PATH_MAX },
	[BD_FD_TO_COUNT] = { count_rows, .most_rows = MOST_ROWS },
	[BD_MODE_TO_ERROR] = { mode_rows, CHANGES(struct batchdev_mode) },
	[BD_TIMES_TO_ERROR] = { times_rows, CHANGES(struct batchdev_times) },
	[BD_PAIR_TO_ERROR] = { pair_rows, CHANGES(struct batchdev_pair) },
	[BD_TARGET_TO_ERROR] = { target_rows, CHANGES(struct batchdev_pair) },
};

/* The results of calls with effects must hold even if the job ends early. */
static void mark_unfinished(enum bd_shape shape, const struct bd_one_call_items *items)
{
	for (size_t index = 0; shapes[shape].changes_directories && index < items->count; index++)
		((int *)items->results)[index] = -ECANCELED;
	for (size_t index = 0; shape == BD_FD_TO_COUNT && index < items->count; index++)
		((ssize_t *)items->results)[index] = -ECANCELED;
}

static int run_as_loop(const struct bd_one_call *call, struct bd_job *job,
		       const struct bd_paths *sources, const struct batchdev_options *options)
{
	uint8_t *directories = NULL;
	struct bd_lane alone;
	int error = 0;

	if (call->sharing == BD_IF_INDEPENDENT)
		error = bd_prove_independent(&job->paths, sources, job->count, &directories,
					     options);
	job->directories = directories;
	bd_lane_obey(&alone, options);
	if (!error)
		error = bd_engine_run(job, directories ? options : &alone.options);
	free(directories);
	return error;
}

int bd_one_call_run(const struct bd_one_call *call, const struct bd_one_call_items *items,
		    const struct batchdev_options *options)
{
	const enum bd_shape shape = call->shape;
	const bool has_pairs = shape == BD_PAIR_TO_ERROR || shape == BD_TARGET_TO_ERROR;
	struct calls calls = { call->nr, *items };
	struct bd_job job = shapes[shape];
	const struct bd_paths firsts = { items->source_dir_fd, items->array, job.paths.stride };

	if (!items->count)
		return 0;
	if (!items->array || !items->results)
		return -EINVAL;
	job.ops_per_row = 1;
	job.can_overwrite = call->can_overwrite;
	job.count = items->count;
	job.context = &calls;
	if (job.paths.stride)
		job.paths =
			(struct bd_paths){ items->dir_fd, firsts.first + has_pairs, firsts.stride };
	if (shape == BD_PATH_TO_TEXT)
		job.sink = items->results;
	mark_unfinished(shape, items);
	if (call->sharing == BD_SHARED)
		return bd_engine_run(&job, options);
	if ((job.paths.stride && !bd_paths_are_whole(&job.paths, job.count)) ||
	    (has_pairs && !bd_paths_are_whole(&firsts, job.count)))
		return -EINVAL;
	return run_as_loop(call, &job, shape == BD_PAIR_TO_ERROR ? &firsts : NULL, options);
}
