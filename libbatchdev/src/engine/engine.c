// SPDX-License-Identifier: MIT
/* Each thread claims a range of neighbouring items, and takes that a chunk at a time. */

#include "engine.h"

#include <stdlib.h>

/* The item's own, and a short cut that is closed at once if it is not spare. */
#define DESCRIPTORS_PER_THREAD 2
/* With automatic threads, fewer items than this are not worth handing over. */
#define SHORTEST_RANGE 16
/* So that the threads end together, a range is this small a part of what is left. */
#define RANGES_PER_THREAD 2
#define FEWEST_ROWS 4

static uint64_t directory_bit(const struct bd_job *job, size_t index)
{
	if (job->directories)
		return UINT64_C(1) << job->directories[index];

	const char *path = bd_path_at(&job->paths, index);
	uint64_t hash = 0;

	for (size_t left = bd_parent_length(path); left; left--)
		hash = (hash + (unsigned char)*path++) * UINT64_C(0x9e3779b97f4a7c15);
	return UINT64_C(1) << (hash >> 58);
}

static size_t range_length(const struct bd_engine *engine, size_t left)
{
	const struct bd_growth *growth = &engine->crew.growth;

	if (growth->most == 1)
		return left;

	const size_t threads = growth->is_automatic ? growth->threads + 1 : growth->most;
	const size_t shortest = growth->is_automatic ? SHORTEST_RANGE : 1;
	const size_t share = bd_min(left / (RANGES_PER_THREAD * threads), engine->job->most_rows);

	return bd_min(share > shortest ? share : shortest, left);
}

static void plan_next(struct bd_engine *engine)
{
	const struct bd_job *job = engine->job;
	struct bd_range next = { .first = engine->next.end, .input = engine->next.input };

	if (next.first == next.input->end && next.input->next)
		next.input = next.input->next;
	next.end = next.first + range_length(engine, next.input->end - next.first);
	if (job->changes_directories && engine->crew.growth.most > 1) {
		uint64_t bit = 0;

		for (size_t index = next.first; index < next.end; index++)
			next.directories |= bit = directory_bit(job, index);
		while (next.end < job->count && directory_bit(job, next.end) == bit)
			next.end++;
	}
	engine->next = next;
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

	pthread_mutex_lock(&engine->crew.lock);
	engine->directories_in_use &= ~range->directories;
	if (bd_job_is_stopped(chunk))
		engine->next = (struct bd_range){ count, count, 0, engine->next.input };
	if (range->directories)
		bd_crew_wake(&engine->crew);
	while (!error && is_blocked(engine))
		error = bd_crew_wait(chunk->member);
	if (!error) {
		*range = engine->next;
		engine->directories_in_use |= range->directories;
		plan_next(engine);
		if (range->directories)
			bd_crew_wake(&engine->crew);
	}
	pthread_mutex_unlock(&engine->crew.lock);
	return error;
}

static void begin_chunk(struct bd_engine *engine, struct bd_chunk *chunk)
{
	const struct bd_range *next = &engine->next;

	pthread_mutex_lock(&engine->crew.lock);
	/* More threads are no use to a caller that is behind with pulling. */
	if (next->first < next->end && !is_blocked(engine) && !bd_job_is_stopped(chunk) &&
	    !(engine->is_stream && bd_queue_has_due(&engine->queue)) &&
	    bd_growth_is_due(&engine->crew.growth, &chunk->member->pace))
		bd_crew_start_thread(chunk->member);
	if (chunk->sizes) {
		chunk->first_size = chunk->first;
		memset(chunk->sizes, -1, engine->job->most_rows * sizeof(*chunk->sizes));
	}
	pthread_mutex_unlock(&engine->crew.lock);
}

static void end_delivery(struct bd_engine *engine, struct bd_chunk *chunk)
{
	if (chunk->delivers_directly) {
		pthread_mutex_lock(&engine->crew.lock);
		engine->queue.due = chunk->first + chunk->settled;
		bd_crew_wake(&engine->crew);
		pthread_mutex_unlock(&engine->crew.lock);
	} else if (!chunk->error) {
		chunk->error = bd_writer_flush(&chunk->writer);
	}
}

static void run_chunk(struct bd_engine *engine, struct bd_chunk *chunk,
		      const struct bd_input *input)
{
	const struct bd_job *job = chunk->job;
	const size_t first = chunk->first - input->first;

	if (job->takes_shortcuts)
		chunk->rows = bd_shortcuts_plan(&chunk->shortcuts, &input->paths, first,
						chunk->rows, chunk->places);
	else if (input->paths.first)
		bd_places_fill(&input->paths, first, chunk->rows, chunk->places);
	if (job->prepare)
		job->prepare(chunk);
	if (chunk->error)
		return;
	job->run_rows(chunk);
	if (job->conclude)
		job->conclude(chunk);
	if (job->opens_files)
		bd_holder_step(&chunk->holder, chunk->settled);
	if (job->sink)
		end_delivery(engine, chunk);
	else if (!chunk->error)
		chunk->error = bd_crew_attend(chunk->member);
	chunk->first += chunk->settled;
}

/* A batch that ends early wastes the ops after that, so chunks shrink while it keeps happening. */
static size_t next_rows(const struct bd_chunk *chunk, size_t rows)
{
	if (chunk->outcome == BD_DONE)
		return bd_min(2 * rows, chunk->job->most_rows);
	return rows > FEWEST_ROWS ? rows / 2 : rows;
}

static bool close_shortcuts(struct bd_chunk *chunk)
{
	if (!chunk->shortcuts.count)
		return false;
	bd_shortcuts_close(&chunk->shortcuts);
	bd_holder_step(&chunk->holder, true);
	return true;
}

bool bd_await_descriptor(struct bd_chunk *chunk, size_t row, int64_t error)
{
	if (error != -EMFILE)
		return false;
	chunk->shortcuts.is_off = true;
	/* The rows before this one are delivered first, as another thread may be waiting for them.
	 */
	if (close_shortcuts(chunk) || chunk->error || (row && !chunk->holder.has_given_up))
		return true;

	const int result = bd_holder_wait(&chunk->holder, chunk->member);

	if (result != 1)
		chunk->error = result;
	return result;
}

static void run_ranges(struct bd_engine *engine, struct bd_chunk *chunk)
{
	const struct bd_job *job = engine->job;
	const bool is_holder = job->opens_files || job->takes_shortcuts;
	struct bd_range range = { 0 };
	size_t rows = job->most_rows;

	while (!chunk->error && !(chunk->error = claim(engine, chunk, &range)) &&
	       range.first < range.end) {
		if (is_holder)
			bd_holder_begin(&chunk->holder);
		for (chunk->first = range.first; !chunk->error && chunk->first < range.end &&
						 (chunk->resumes || !bd_job_is_stopped(chunk));) {
			begin_chunk(engine, chunk);
			chunk->rows = bd_min(rows, range.end - chunk->first);
			run_chunk(engine, chunk, range.input);
			rows = next_rows(chunk, rows);
		}
		close_shortcuts(chunk);
		if (is_holder)
			bd_holder_end();
	}
	if (job->finish)
		job->finish(chunk);
}

static void set_visible(struct bd_engine *engine, struct bd_chunk *chunk, bool is_visible)
{
	struct bd_chunk **place = &engine->chunks;

	pthread_mutex_lock(&engine->crew.lock);
	while (*place && *place != chunk)
		place = &(*place)->next;
	*place = is_visible ? chunk : chunk->next;
	pthread_mutex_unlock(&engine->crew.lock);
}

static int work(struct bd_member *member)
{
	struct bd_engine *engine = member->crew->context;
	const struct bd_job *job = engine->job;
	const size_t rows = bd_min(job->count, job->most_rows);
	const size_t room = job->room + rows * job->room_per_row;
	int64_t sizes[engine->is_stream ? rows : 1];
	struct bd_chunk chunk = {
		.job = job,
		.context = job->context,
		.lane = &member->lane,
		.member = member,
		.failed = engine->stops_at_failure ? &engine->failed : NULL,
		.sizes = engine->is_stream ? memset(sizes, -1, sizeof(sizes)) : NULL,
		.writer = { &engine->queue, member, .capacity = BD_MESSAGE_CAPACITY },
		.shortcuts = { member->lane.options.backend,
			       .opens_only_first = engine->is_stream },
		.places = malloc(rows * sizeof(*chunk.places)),
		.state = job->state_size ? calloc(1, job->state_size) : NULL,
		.room = room ? malloc(room) : NULL,
	};

	if (engine->is_stream)
		set_visible(engine, &chunk, true);
	if (chunk.places && (chunk.state || !job->state_size) && (chunk.room || !room) &&
	    !bd_lane_open(chunk.lane, rows * job->ops_per_row))
		run_ranges(engine, &chunk);
	else if (bd_member_leads(member) || engine->is_stream)
		chunk.error = -ENOMEM;
	if (engine->is_stream)
		set_visible(engine, &chunk, false);
	bd_writer_close(&chunk.writer);
	bd_lane_close(chunk.lane);
	free(chunk.room);
	free(chunk.state);
	free(chunk.places);
	return chunk.error;
}

static void init(struct bd_engine *engine, const struct bd_job *job, struct bd_input *input,
		 const struct batchdev_options *options)
{
	const struct bd_sink *sink = job->sink;

	engine->job = job;
	engine->crew.work = work;
	engine->crew.context = engine;
	engine->stops_at_failure =
		job->can_overwrite && !(options && (options->flags & BATCHDEV_KEEP_GOING));
	engine->next = (struct bd_range){ input->first, input->first, 0, input };
	bd_crew_init(&engine->crew, options, 1, DESCRIPTORS_PER_THREAD);
	bd_queue_init(&engine->queue, &engine->crew, sink ? sink->receive : NULL,
		      sink ? sink->context : NULL);
	plan_next(engine);
}

int bd_engine_run(const struct bd_job *job, const struct batchdev_options *options)
{
	struct bd_input input = { .end = job->count, .paths = job->paths };
	struct bd_engine engine = { 0 };

	if ((options && !bd_options_are_valid(options)) ||
	    (job->paths.stride && !bd_paths_are_whole(&job->paths, job->count)))
		return -EINVAL;
	if (!job->count)
		return 0;
	init(&engine, job, &input, options);

	const int error = bd_crew_end(&engine.crew, work(&engine.crew.leader));

	bd_queue_destroy(&engine.queue);
	return error;
}

void bd_stream_start(struct bd_engine *engine, const struct bd_job *job, struct bd_input *first,
		     const struct batchdev_options *options)
{
	engine->is_stream = true;
	init(engine, job, first, options);
	pthread_mutex_lock(&engine->crew.lock);
	if (engine->crew.growth.most > 1)
		bd_crew_start_thread(&engine->crew.leader);
	pthread_mutex_unlock(&engine->crew.lock);
}

void bd_stream_add(struct bd_engine *engine, struct bd_input *last, struct bd_input *input)
{
	pthread_mutex_lock(&engine->crew.lock);
	last->next = input;
	if (engine->next.first == engine->next.end)
		plan_next(engine);
	bd_crew_wake(&engine->crew);
	pthread_mutex_unlock(&engine->crew.lock);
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
