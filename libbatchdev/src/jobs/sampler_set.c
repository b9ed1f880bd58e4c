// SPDX-License-Identifier: MIT

#include "sampler_set.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"

/* Checking the view at each sample costs about as much as opening this many files. */
#define FEWEST_HELD 8
#define MOST_HELD 4096
#define SURVEY_ROWS 64
/* Ends a survey, and is no error. */
#define NO_MORE_ROOM 1

static void list_loose(struct bd_sampler_set *set)
{
	set->loose_count = 0;
	for (size_t i = 0; i < set->count; i++) {
		if (set->entries[i].file.fd < 0)
			set->loose[set->loose_count++] = set->entries[i].path;
	}
}

static void let_all_go(struct bd_sampler_set *set)
{
	bd_view_drop(&set->view);
	for (size_t i = 0; i < set->count; i++)
		bd_kept_file_close(&set->entries[i].file);
	set->held_count = 0;
}

int bd_sampler_set_init(struct bd_sampler_set *set, const char *const *paths, size_t count)
{
	size_t holdable = 0;

	*set = (struct bd_sampler_set){ .entries = calloc(count + 1, sizeof(*set->entries)),
					.loose = calloc(count + 1, sizeof(*set->loose)),
					.view = BD_NO_VIEW };
	if (!set->entries || !set->loose)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		if (!paths || !paths[i])
			return -EINVAL;

		const struct bd_sampled entry = { .path = strdup(paths[i]),
						  .may_be_held = bd_path_may_be_held(paths[i]),
						  .file.fd = -1 };

		if (!entry.path)
			return -ENOMEM;
		set->entries[set->count++] = entry;
		holdable += entry.may_be_held;
	}
	list_loose(set);
	if (holdable < FEWEST_HELD)
		return 0;
	set->slot_count = bd_min(holdable, MOST_HELD);
	set->slots = malloc(set->slot_count * sizeof(*set->slots));
	set->held = malloc(set->slot_count * sizeof(*set->held));
	return set->slots && set->held ? 0 : -ENOMEM;
}

void bd_sampler_set_free(struct bd_sampler_set *set)
{
	let_all_go(set);
	for (size_t i = 0; i < set->count; i++)
		free(set->entries[i].path);
	free(set->loose);
	free(set->held);
	free(set->slots);
	free(set->entries);
}

static struct bd_location *location_of(const struct bd_chunk *chunk, size_t row)
{
	return (struct bd_location *)chunk->room + row;
}

/* Look before opening: a FIFO or a device may be mounted there, and opening those has effects. */
static bool emit_survey(struct bd_chunk *chunk, size_t row)
{
	const struct bd_sampler_set *set = chunk->context;
	const struct bd_sampled *entry = &set->entries[chunk->first + row];
	const struct batchdev_op look =
		BD_CALL(statx, AT_FDCWD, (uintptr_t)entry->path, 0, BD_LOCATION_MASK,
			(uintptr_t)location_of(chunk, row));
	const struct batchdev_op no_call = { .nr = BATCHDEV_NR_SUB };

	location_of(chunk, row)->mask = 0;
	bd_lane_add(chunk->lane, entry->may_be_held ? look : no_call);
	return true;
}

static enum bd_outcome settle_survey(struct bd_chunk *chunk, size_t row)
{
	struct bd_sampler_set *set = chunk->context;
	const size_t index = chunk->first + row;
	struct bd_sampled *entry = &set->entries[index];

	if (chunk->error || !bd_view_includes(&set->view, location_of(chunk, row)))
		return BD_DONE;

	const int error = bd_kept_file_open(&entry->file, entry->path);

	if (!error) {
		set->held[set->held_count] = (struct bd_held){
			.fd = entry->file.fd, .index = index, .slot = set->slots[set->held_count]
		};
		set->held_count++;
	}
	if (error == -EMFILE || set->held_count == set->slot_count)
		chunk->error = NO_MORE_ROOM;
	return BD_DONE;
}

BD_JOB_ROWS(survey_rows, emit_survey, settle_survey)

int bd_sampler_set_refresh(struct bd_sampler_set *set, const struct batchdev_options *options)
{
	if (!set->slot_count || bd_view_is_current(&set->view))
		return 0;
	let_all_go(set);
	bd_view_take(&set->view);

	const struct bd_job survey = { .run_rows = survey_rows,
				       .most_rows = SURVEY_ROWS,
				       .ops_per_row = 1,
				       .room_per_row = sizeof(struct bd_location),
				       .count = set->view.is_plain ? set->count : 0,
				       .context = set };
	struct bd_lane alone;

	bd_lane_obey(&alone, options);

	const int error = bd_engine_run(&survey, &alone.options);

	if (error < 0)
		let_all_go(set);
	list_loose(set);
	return error < 0 ? error : 0;
}

void bd_sampler_set_drop_failures(struct bd_sampler_set *set)
{
	const size_t before = set->held_count;
	size_t kept = 0;

	for (size_t i = 0; i < before; i++) {
		const struct bd_held *held = &set->held[i];

		if (held->size < 0 || held->size == BD_SLOT_SIZE)
			bd_kept_file_close(&set->entries[held->index].file);
		else
			set->held[kept++] = *held;
	}
	set->held_count = kept;
	if (kept < before)
		list_loose(set);
}
