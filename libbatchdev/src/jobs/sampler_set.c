// SPDX-License-Identifier: MIT

#include "sampler_set.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"

/* Checking the view at each sample costs about as much as opening this many files. */
#define FEWEST_HELD 8
#define MOST_HELD 4096
#define SURVEY_ROWS 64
/* Ends a survey, and is no error. */
#define NO_MORE_ROOM 1

/* Held while memory is moved or freed, so that a child of fork never finds that half done. */
static pthread_mutex_t moving = PTHREAD_MUTEX_INITIALIZER;

static void begin_moving(void)
{
	pthread_mutex_lock(&moving);
}

static void end_moving(void)
{
	pthread_mutex_unlock(&moving);
}

static __attribute__((constructor)) void make_forks_wait(void)
{
	pthread_atfork(begin_moving, end_moving, end_moving);
}

static void list_loose(struct batchdev_sampler *set)
{
	set->loose_count = 0;
	for (size_t i = 0; i < set->list.count; i++) {
		if (set->list.entries[i].file.fd < 0)
			set->loose[set->loose_count++] = set->list.entries[i].path;
	}
}

static void list_held_and_loose(struct batchdev_sampler *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->list.count; i++) {
		const int fd = set->list.entries[i].file.fd;

		if (fd < 0)
			continue;
		set->held[count] =
			(struct bd_held){ .fd = fd, .index = i, .slot = set->slots[count] };
		count++;
	}
	set->held_count = count;
	list_loose(set);
}

static void let_all_go(struct batchdev_sampler *set)
{
	bd_view_drop(&set->view);
	for (size_t i = 0; i < set->list.count; i++) {
		bd_kept_file_close(&set->list.entries[i].file);
		set->list.entries[i].is_surveyed = false;
	}
	set->held_count = 0;
}

int batchdev_sampler_new(struct batchdev_sampler **sampler, const char *const *paths, size_t count,
			 const struct batchdev_options *options)
{
	if (!sampler)
		return -EINVAL;

	struct batchdev_sampler *set = malloc(sizeof(*set));
	int error = set ? 0 : -ENOMEM;

	if (set)
		*set = (struct batchdev_sampler){ .view = BD_NO_VIEW, .is_stale = true };
	for (size_t i = 0; !error && i < count; i++)
		error = paths && paths[i] ? bd_sampler_list_add(&set->list, paths[i]) : -EINVAL;
	if (!error)
		error = bd_sampler_set_refresh(set, options);
	if (error)
		batchdev_sampler_free(set);
	*sampler = error ? NULL : set;
	return error;
}

void batchdev_sampler_free(struct batchdev_sampler *sampler)
{
	if (!sampler)
		return;
	bd_view_drop(&sampler->view);
	bd_sampler_list_free(&sampler->list);
	free(sampler->loose);
	free(sampler->held);
	free(sampler->slots);
	free(sampler);
}

/* It takes constant time on average: the next refresh does the rest. */
static int change(struct batchdev_sampler *set, const char *path,
		  int (*how)(struct bd_sampler_list *list, const char *path))
{
	if (!set || !path)
		return -EINVAL;
	if (!bd_sampler_claim(set))
		return -EBUSY;
	begin_moving();
	set->is_stale = true;

	const int error = how(&set->list, path);

	end_moving();
	return bd_sampler_release(set, error);
}

int batchdev_sampler_add(struct batchdev_sampler *sampler, const char *path)
{
	return change(sampler, path, bd_sampler_list_add);
}

int batchdev_sampler_remove(struct batchdev_sampler *sampler, const char *path)
{
	return change(sampler, path, bd_sampler_list_remove);
}

/* Leaves the array as it was if memory ran out, and then clears *has_room. */
static void *resized(void *array, size_t count, size_t size, bool *has_room)
{
	void *moved = realloc(array, count ? count * size : 1);

	*has_room &= moved != NULL;
	return moved ? moved : array;
}

static int fit_to_list(struct batchdev_sampler *set)
{
	const size_t holdable = set->list.holdable;
	bool has_room = true;

	begin_moving();
	if (set->list.gaps)
		bd_sampler_list_close_gaps(&set->list);
	set->slot_count = holdable < FEWEST_HELD ? 0 : bd_min(holdable, MOST_HELD);
	if (!set->slot_count)
		let_all_go(set);
	set->slots = resized(set->slots, set->slot_count, sizeof(*set->slots), &has_room);
	set->held = resized(set->held, set->slot_count, sizeof(*set->held), &has_room);
	set->loose = resized(set->loose, set->list.count, sizeof(*set->loose), &has_room);
	if (has_room)
		list_held_and_loose(set);
	set->is_stale = !has_room;
	end_moving();
	return has_room ? 0 : -ENOMEM;
}

static struct bd_location *location_of(const struct bd_chunk *chunk, size_t row)
{
	return (struct bd_location *)chunk->scratch + row;
}

static struct bd_sampled *entry_of(const struct bd_chunk *chunk, size_t row)
{
	const struct batchdev_sampler *set = chunk->context;

	return &set->list.entries[set->first_to_survey + chunk->first + row];
}

/* Look before opening: a FIFO or a device may be mounted there, and opening those has effects. */
static bool prep_survey(struct bd_chunk *chunk, size_t row)
{
	const struct bd_sampled *entry = entry_of(chunk, row);
	const struct batchdev_op look =
		BD_CALL(statx, AT_FDCWD, (uintptr_t)entry->path, 0, BD_LOCATION_MASK,
			(uintptr_t)location_of(chunk, row));
	const struct batchdev_op no_call = { .nr = BATCHDEV_NR_SUB };

	location_of(chunk, row)->mask = 0;
	bd_executor_add(chunk->executor,
			entry->may_be_held && !entry->is_surveyed ? look : no_call);
	return true;
}

static enum bd_outcome complete_survey(struct bd_chunk *chunk, size_t row)
{
	struct batchdev_sampler *set = chunk->context;
	struct bd_sampled *entry = entry_of(chunk, row);
	int error = -ENOENT;

	if (chunk->error || entry->is_surveyed)
		return BD_DONE;
	if (bd_view_includes(&set->view, location_of(chunk, row)))
		error = bd_kept_file_open(&entry->file, entry->path);
	entry->is_surveyed = error != -EMFILE;
	set->held_count += !error;
	if (error == -EMFILE || set->held_count == set->slot_count)
		chunk->error = NO_MORE_ROOM;
	return BD_DONE;
}

BD_JOB_ROWS(survey_rows, prep_survey, complete_survey)

/* Hold what can be held of the entries that have not been surveyed. */
static int hold_more(struct batchdev_sampler *set, const struct batchdev_options *options)
{
	const bool has_room = set->view.is_plain && set->held_count < set->slot_count;
	size_t first = 0;

	while (first < set->list.count && set->list.entries[first].is_surveyed)
		first++;
	set->first_to_survey = first;

	const struct bd_job survey = { .run_rows = survey_rows,
				       .most_rows = SURVEY_ROWS,
				       .ops_per_row = 1,
				       .scratch_per_row = sizeof(struct bd_location),
				       .needs_one_thread = true,
				       .count = has_room ? set->list.count - first : 0,
				       .context = set };
	const int error = bd_engine_run(&survey, options);

	if (error < 0)
		let_all_go(set);
	list_held_and_loose(set);
	return error < 0 ? error : 0;
}

int bd_sampler_set_refresh(struct batchdev_sampler *set, const struct batchdev_options *options)
{
	const bool has_changed = set->is_stale;

	if (has_changed && fit_to_list(set))
		return -ENOMEM;
	if (!set->slot_count)
		return 0;
	if (!bd_view_is_current(&set->view)) {
		let_all_go(set);
		bd_view_take(&set->view);
	} else if (!has_changed) {
		return 0;
	}
	return hold_more(set, options);
}

void bd_sampler_set_drop_failures(struct batchdev_sampler *set)
{
	const size_t before = set->held_count;
	size_t kept = 0;

	for (size_t i = 0; i < before; i++) {
		const struct bd_held *held = &set->held[i];

		if (held->size < 0 || held->size == BD_SLOT_SIZE)
			bd_kept_file_close(&set->list.entries[held->index].file);
		else
			set->held[kept++] = *held;
	}
	set->held_count = kept;
	if (kept < before)
		list_loose(set);
}
