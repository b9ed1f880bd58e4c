// SPDX-License-Identifier: MIT
/* Each thread claims a range of neighbouring items, and takes that a chunk at a time. */

#include "engine.h"

#include <stdlib.h>

/* The item's own, and a cached descriptor that is closed at once if it is not spare. */
#define DESCRIPTORS_PER_THREAD 2
#define FEWEST_ROWS 4
/* A thread that has left this many items to the caller is no help. */
#define MOST_LEFT_TO_CALLER 16

static void plan_next(struct bd_engine *engine)
{
	engine->next = bd_range_after(engine->next, engine->job, &engine->group.growth);
}

static bool is_blocked(const struct bd_engine *engine)
{
	return (engine->next.directories & engine->directories_in_use) ||
	       (engine->is_stream && engine->next.first == engine->next.end);
}

/* Give up the range in hand, and take the next. It is empty if none is left. */
static int claim(struct bd_engine *engine, struct bd_chunk *chunk, struct bd_range *range)
{
	const size_t count = engine->job->count;
	int error = 0;

	pthread_mutex_lock(&engine->group.lock);
	engine->directories_in_use &= ~range->directories;
	if (bd_job_is_stopped(chunk))
		engine->next = (struct bd_range){ count, count, 0, engine->next.input };
	/* By now the pace is known. */
	if (range->end && bd_worker_is_alone(chunk->worker)) {
		engine->next.end = engine->next.first;
		plan_next(engine);
	}
	if (range->directories)
		bd_group_wake(&engine->group);
	while (!error && is_blocked(engine))
		error = bd_group_wait(chunk->worker);
	if (!error) {
		*range = engine->next;
		engine->directories_in_use |= range->directories;
		plan_next(engine);
		if (range->directories)
			bd_group_wake(&engine->group);
	}
	pthread_mutex_unlock(&engine->group.lock);
	return error;
}

static void begin_chunk(struct bd_engine *engine, struct bd_chunk *chunk)
{
	const struct bd_range *next = &engine->next;

	pthread_mutex_lock(&engine->group.lock);
	/* More threads are no use to a caller that is behind with pulling. */
	if (next->first < next->end && !is_blocked(engine) && !bd_job_is_stopped(chunk) &&
	    !(engine->is_stream && bd_queue_has_backlog(&engine->queue)) &&
	    !bd_growth_is_too_late(&engine->group.growth, chunk->first,
				   engine->job->count - chunk->first) &&
	    bd_growth_is_due(&engine->group.growth, &chunk->worker->pace))
		bd_group_start_thread(chunk->worker);
	if (chunk->sizes) {
		chunk->first_size = chunk->first;
		memset(chunk->sizes, -1, engine->job->most_rows * sizeof(*chunk->sizes));
	}
	pthread_mutex_unlock(&engine->group.lock);
}

void bd_delivery_begin(struct bd_chunk *chunk)
{
	if (!chunk->job->sink)
		return;
	if (!chunk->error)
		chunk->error = bd_group_attend(chunk->worker);
	chunk->writer.index = chunk->first;
	chunk->delivers_directly = bd_is_callers_turn(chunk);
}

static void end_delivery(struct bd_engine *engine, struct bd_chunk *chunk)
{
	if (chunk->delivers_directly) {
		pthread_mutex_lock(&engine->group.lock);
		engine->queue.due = chunk->first + chunk->completed;
		bd_group_wake(&engine->group);
		pthread_mutex_unlock(&engine->group.lock);
	} else if (!chunk->error) {
		chunk->error = bd_writer_flush(&chunk->writer);
	}
}

static void run_chunk(struct bd_engine *engine, struct bd_chunk *chunk)
{
	const struct bd_input *input = chunk->input;
	const struct bd_job *job = chunk->job;
	const size_t first = chunk->first - input->first;

	if (job->caches_dirfds)
		chunk->rows = bd_dirfd_cache_plan(&chunk->cache, &input->paths, first, chunk->rows,
						  chunk->places);
	else if (input->paths.first)
		bd_places_fill(input->paths, first, chunk->rows, input->paths.dir_fd, 0,
			       chunk->places);
	if (job->prepare)
		job->prepare(chunk);
	if (chunk->error)
		return;
	job->run_rows(chunk);
	if (job->conclude)
		job->conclude(chunk);
	if (job->opens_files)
		bd_holder_step(&chunk->holder, chunk->completed);
	end_delivery(engine, chunk);
	if (!job->sink && !chunk->error)
		chunk->error = bd_group_attend(chunk->worker);
	chunk->first += chunk->completed;
}

/* A batch that ends early wastes the ops after that, so chunks shrink while it keeps happening. */
static size_t next_rows(const struct bd_chunk *chunk, size_t rows)
{
	if (chunk->outcome == BD_DONE)
		return bd_min(2 * rows, chunk->job->most_rows);
	return rows > FEWEST_ROWS ? rows / 2 : rows;
}

static bool close_dirfds(struct bd_chunk *chunk)
{
	if (!chunk->cache.count)
		return false;
	bd_dirfd_cache_close(&chunk->cache);
	bd_holder_step(&chunk->holder, true);
	return true;
}

bool bd_await_descriptor(struct bd_chunk *chunk, size_t row, int64_t error)
{
	if (error != -EMFILE)
		return false;
	chunk->cache.is_off = true;
	/* Earlier rows are delivered first, as another thread may be waiting for them. */
	if (close_dirfds(chunk) || chunk->error || (row && !chunk->holder.has_given_up))
		return true;

	const int result = bd_holder_wait(&chunk->holder, chunk->worker);

	if (result != 1)
		chunk->error = result;
	return result;
}

static bool is_no_help(struct bd_engine *engine, const struct bd_chunk *chunk)
{
	if (chunk->left_to_caller < MOST_LEFT_TO_CALLER || bd_worker_is_caller(chunk->worker))
		return false;
	bd_group_stop_growing(&engine->group);
	return true;
}

static void release(struct bd_chunk *chunk)
{
	close_dirfds(chunk);
	bd_holder_end(&chunk->holder);
}

static void run_ranges(struct bd_engine *engine, struct bd_chunk *chunk)
{
	const struct bd_job *job = engine->job;
	struct bd_range range = { 0 };
	size_t rows = job->most_rows;

	while (!chunk->error && (engine->is_stream || !is_no_help(engine, chunk)) &&
	       !(chunk->error = claim(engine, chunk, &range)) && range.first < range.end) {
		if (job->opens_files || job->caches_dirfds)
			bd_holder_begin(&chunk->holder);
		chunk->input = range.input;
		chunk->first = range.first;
		while (!chunk->error && chunk->first < range.end &&
		       (chunk->resumes || !bd_job_is_stopped(chunk))) {
			begin_chunk(engine, chunk);
			chunk->rows = bd_min(rows, range.end - chunk->first);
			run_chunk(engine, chunk);
			rows = next_rows(chunk, rows);
		}
		/* It may now wait long for more paths. */
		if (engine->is_stream)
			release(chunk);
	}
	if (job->finish)
		job->finish(chunk);
	release(chunk);
}

static void set_visible(struct bd_engine *engine, struct bd_chunk *chunk, bool is_visible)
{
	struct bd_chunk **place = &engine->chunks;

	pthread_mutex_lock(&engine->group.lock);
	while (*place && *place != chunk)
		place = &(*place)->next;
	*place = is_visible ? chunk : chunk->next;
	pthread_mutex_unlock(&engine->group.lock);
}

static int work(struct bd_worker *worker)
{
	struct bd_engine *engine = worker->group->context;
	const struct bd_job *job = engine->job;
	const size_t rows = engine->most_rows;
	const size_t scratch = job->scratch + rows * job->scratch_per_row;
	int64_t sizes[engine->is_stream ? rows : 1];
	struct bd_chunk chunk = {
		.job = job,
		.context = job->context,
		.executor = &worker->executor,
		.worker = worker,
		.failed = engine->stops_at_failure ? &engine->failed : NULL,
		.sizes = engine->is_stream ? memset(sizes, -1, sizeof(sizes)) : NULL,
		.writer = { &engine->queue, worker, .index = BD_ANY_ORDER,
			    .capacity = BD_MESSAGE_CAPACITY },
		.cache = { worker->executor.options.backend,
			   .opens_only_first = engine->is_stream },
		.places = malloc(rows * sizeof(*chunk.places)),
		.state = job->state_size ? calloc(1, job->state_size) : NULL,
		.scratch = scratch ? malloc(scratch) : NULL,
	};

	if (engine->is_stream)
		set_visible(engine, &chunk, true);
	if (chunk.places && (chunk.state || !job->state_size) && (chunk.scratch || !scratch) &&
	    !bd_executor_open(chunk.executor, rows * job->ops_per_row))
		run_ranges(engine, &chunk);
	else if (bd_worker_is_caller(worker) || engine->is_stream)
		chunk.error = -ENOMEM;
	if (engine->is_stream)
		set_visible(engine, &chunk, false);
	bd_writer_close(&chunk.writer);
	bd_executor_close(chunk.executor);
	free(chunk.scratch);
	free(chunk.state);
	free(chunk.places);
	return chunk.error;
}

bool bd_may_name_thread(const struct bd_chunk *chunk, size_t row)
{
	const char *path =
		bd_path_at(&chunk->input->paths, chunk->first + row - chunk->input->first);

	return strncmp(path, "/proc/", strlen("/proc/")) != 0 || strstr(path, "thread-self");
}

void bd_leave_to_caller(struct bd_chunk *chunk, size_t row)
{
	const size_t index = chunk->first + row;

	chunk->left_to_caller++;
	if (chunk->error)
		return;
	chunk->error = chunk->job->sink ? bd_writer_add(&chunk->writer, NULL, BD_LEFT_TO_CALLER)
					: bd_writer_add(&chunk->writer, &index, sizeof(index));
}

static int run_part(const struct bd_job *job, size_t first, size_t end,
		    const struct batchdev_options *options);

static int receive(void *context, size_t index, const void *data, ssize_t size)
{
	struct bd_engine *engine = context;
	const struct bd_sink *sink = engine->job->sink;

	if (sink && size != BD_LEFT_TO_CALLER)
		return sink->receive(sink->context, index, data, size);
	if (!sink)
		index = *(const size_t *)data;
	return run_part(engine->job, index, index + 1, &engine->group.caller.executor.options);
}

static void init(struct bd_engine *engine, const struct bd_job *job, struct bd_input *input,
		 const struct batchdev_options *options)
{
	engine->job = job;
	engine->most_rows = engine->is_stream ? job->most_rows
					      : bd_min(input->end - input->first, job->most_rows);
	engine->group.work = work;
	engine->group.context = engine;
	engine->stops_at_failure =
		job->can_overwrite && !(options && (options->flags & BATCHDEV_KEEP_GOING));
	engine->next = (struct bd_range){ input->first, input->first, 0, input };
	bd_group_init(&engine->group, options, 1, DESCRIPTORS_PER_THREAD);
	if (job->needs_one_thread)
		bd_growth_init(&engine->group.growth, 1, DESCRIPTORS_PER_THREAD);
	engine->group.growth.caller_is_idle = engine->is_stream;
	bd_queue_init(&engine->queue, &engine->group, engine->is_stream ? NULL : receive, engine);
	engine->queue.due = input->first;
	plan_next(engine);
}

static int run_part(const struct bd_job *job, size_t first, size_t end,
		    const struct batchdev_options *options)
{
	struct bd_input input = { .first = first, .end = end, .paths = job->paths };
	struct bd_engine engine = { 0 };

	if (first)
		input.paths.first =
			(const void *)((const char *)job->paths.first + first * job->paths.stride);
	init(&engine, job, &input, options);

	const int error = bd_group_end(&engine.group, work(&engine.group.caller));

	bd_queue_destroy(&engine.queue);
	return error;
}

int bd_engine_run(const struct bd_job *job, const struct batchdev_options *options)
{
	if ((options && !bd_options_are_valid(options)) ||
	    (job->paths.stride && !bd_paths_are_whole(&job->paths, job->count)))
		return -EINVAL;
	return job->count ? run_part(job, 0, job->count, options) : 0;
}

void bd_stream_start(struct bd_engine *engine, const struct bd_job *job, struct bd_input *first,
		     const struct batchdev_options *options)
{
	engine->is_stream = true;
	init(engine, job, first, options);
	pthread_mutex_lock(&engine->group.lock);
	if (engine->group.growth.most > 1)
		bd_group_start_thread(&engine->group.caller);
	pthread_mutex_unlock(&engine->group.lock);
}

void bd_stream_add(struct bd_engine *engine, struct bd_input *last, struct bd_input *input)
{
	pthread_mutex_lock(&engine->group.lock);
	last->next = input;
	if (engine->next.first == engine->next.end)
		plan_next(engine);
	bd_group_wake(&engine->group);
	pthread_mutex_unlock(&engine->group.lock);
}

const void *bd_stream_peek(const struct bd_engine *engine, ssize_t *size)
{
	for (const struct bd_chunk *chunk = engine->chunks; chunk; chunk = chunk->next) {
		const size_t row = engine->queue.due - chunk->first_size;

		if (row < engine->job->most_rows &&
		    (*size = __atomic_load_n(&chunk->sizes[row], __ATOMIC_ACQUIRE)) >= 0)
			return engine->job->data_of(chunk, row);
	}
	return NULL;
}
