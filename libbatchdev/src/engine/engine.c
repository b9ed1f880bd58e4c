// SPDX-License-Identifier: MIT
/* Each thread claims a stretch of neighbouring items, and takes that a chunk at a time. */

#include "engine.h"

#include <stdlib.h>

/* The item's own, and a short cut that is closed at once if it is not spare. */
#define DESCRIPTORS_PER_THREAD 2
/* With automatic threads, fewer items than this are not worth handing over. */
#define SHORTEST_STRETCH 16
/* So that the threads end together, a stretch is this small a part of what is left. */
#define STRETCHES_PER_THREAD 2
#define FEWEST_ROWS 4

struct stretch {
	size_t first, end;
	/* One bit for each directory that it changes. Two directories may share a bit. */
	uint64_t directories;
};

struct run {
	/* First, so that a pointer to the crew is one to the run. */
	struct bd_crew crew;
	const struct bd_job *job;
	struct stretch next;
	uint64_t directories_in_use;
	bool stops_at_failure;
	int failed;
};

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

static size_t stretch_length(const struct run *run, size_t left)
{
	const struct bd_growth *growth = &run->crew.growth;

	if (growth->most == 1)
		return left;

	const size_t threads = growth->is_automatic ? growth->threads + 1 : growth->most;
	const size_t shortest = growth->is_automatic ? SHORTEST_STRETCH : 1;
	const size_t share = bd_min(left / (STRETCHES_PER_THREAD * threads), run->job->most_rows);

	return bd_min(share > shortest ? share : shortest, left);
}

static void plan_next(struct run *run)
{
	const struct bd_job *job = run->job;
	const size_t first = run->next.end, length = stretch_length(run, job->count - first);
	struct stretch next = { first, first + length, 0 };

	if (job->changes_directories && run->crew.growth.most > 1) {
		uint64_t bit = 0;

		for (size_t index = first; index < next.end; index++)
			next.directories |= bit = directory_bit(job, index);
		while (next.end < job->count && directory_bit(job, next.end) == bit)
			next.end++;
	}
	run->next = next;
}

static bool next_is_free(const struct run *run)
{
	return !(run->next.directories & run->directories_in_use);
}

/* Give up the stretch in hand, and take the next. It is empty if none is left. */
static int claim(struct run *run, struct bd_chunk *chunk, struct stretch *stretch)
{
	struct bd_member *member = chunk->member;
	int error = 0;

	pthread_mutex_lock(&run->crew.lock);
	run->directories_in_use &= ~stretch->directories;
	if (bd_job_is_stopped(chunk))
		run->next = (struct stretch){ run->job->count, run->job->count, 0 };
	if (stretch->directories)
		bd_crew_wake(&run->crew);
	while (!error && !next_is_free(run))
		error = bd_crew_wait(member);
	if (!error) {
		*stretch = run->next;
		run->directories_in_use |= stretch->directories;
		plan_next(run);
		if (stretch->directories)
			bd_crew_wake(&run->crew);
	}
	pthread_mutex_unlock(&run->crew.lock);
	return error;
}

static void ask_for_help(struct run *run, struct bd_member *member)
{
	pthread_mutex_lock(&run->crew.lock);
	if (run->next.first < run->next.end && next_is_free(run) &&
	    bd_growth_is_due(&run->crew.growth, &member->pace))
		bd_crew_start_thread(member);
	pthread_mutex_unlock(&run->crew.lock);
}

static void run_chunk(struct bd_chunk *chunk, struct bd_shortcuts *shortcuts)
{
	const struct bd_job *job = chunk->job;

	if (job->takes_shortcuts)
		chunk->rows = bd_shortcuts_plan(shortcuts, &job->paths, chunk->first, chunk->rows,
						chunk->places);
	else if (job->paths.first)
		bd_places_fill(&job->paths, chunk->first, chunk->rows, chunk->places);
	if (job->prepare)
		job->prepare(chunk);
	if (chunk->error)
		return;
	job->run_rows(chunk);
	if (job->conclude)
		job->conclude(chunk);
	if (job->sink)
		bd_delivery_end(chunk);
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

static void run_stretches(struct run *run, struct bd_chunk *chunk)
{
	struct bd_shortcuts shortcuts = { .backend = chunk->lane->options.backend };
	struct stretch stretch = { 0 };
	size_t rows = run->job->most_rows;

	while (!chunk->error && !(chunk->error = claim(run, chunk, &stretch)) &&
	       stretch.first < stretch.end) {
		for (chunk->first = stretch.first; !chunk->error && chunk->first < stretch.end;) {
			if (!bd_job_is_stopped(chunk))
				ask_for_help(run, chunk->member);
			else if (!chunk->resumes)
				break;
			chunk->rows = bd_min(rows, stretch.end - chunk->first);
			run_chunk(chunk, &shortcuts);
			rows = next_rows(chunk, rows);
		}
	}
	if (run->job->finish)
		run->job->finish(chunk);
	bd_shortcuts_close(&shortcuts);
}

static int work(struct bd_member *member)
{
	struct run *run = (struct run *)member->crew;
	const struct bd_job *job = run->job;
	const size_t rows = bd_min(job->count, job->most_rows);
	const size_t room = job->room + rows * job->room_per_row;
	struct bd_chunk chunk = {
		.job = job,
		.context = job->context,
		.lane = &member->lane,
		.member = member,
		.failed = run->stops_at_failure ? &run->failed : NULL,
		.places = malloc(rows * sizeof(*chunk.places)),
		.state = job->state_size ? calloc(1, job->state_size) : NULL,
		.room = room ? malloc(room) : NULL,
	};

	if (chunk.places && (chunk.state || !job->state_size) && (chunk.room || !room) &&
	    !bd_lane_open(chunk.lane, rows * job->ops_per_row))
		run_stretches(run, &chunk);
	else if (bd_member_leads(member))
		chunk.error = -ENOMEM;
	bd_lane_close(chunk.lane);
	free(chunk.room);
	free(chunk.state);
	free(chunk.places);
	return chunk.error;
}

static int open_parcel(struct bd_crew *crew, const struct bd_parcel *parcel)
{
	return bd_delivery_open(((struct run *)crew)->job->sink, parcel);
}

int bd_engine_run(const struct bd_job *job, const struct batchdev_options *options)
{
	struct run run = { .crew = { .work = work, .open = open_parcel }, .job = job };

	if ((options && !bd_options_are_valid(options)) ||
	    (job->paths.stride && !bd_paths_are_whole(&job->paths, job->count)))
		return -EINVAL;
	if (!job->count)
		return 0;
	run.stops_at_failure =
		job->can_overwrite && !(options && (options->flags & BATCHDEV_KEEP_GOING));
	bd_crew_init(&run.crew, options, 1, DESCRIPTORS_PER_THREAD);
	plan_next(&run);
	return bd_crew_end(&run.crew, work(&run.crew.leader));
}
