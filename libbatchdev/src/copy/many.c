// SPDX-License-Identifier: MIT
/* Copying a list of pairs. Threads share each run of pairs that are independent of each other. */

#include <batchdev/copy.h>
#include <stdlib.h>

#include "engine/engine.h"
#include "file.h"
#include "access_set.h"

#define MOST_ROWS 32
/* How many pairs are looked at before they are copied. */
#define MOST_SURVEYED 8192
/* Automatic threads would leave a list this short to one. */
#define FEWEST_SHARED 17
#define MOST_FRUITLESS_WAITS 4

struct list {
	int dir_fd;
	const struct batchdev_pair *pairs;
	int *errors;
	/* NULL with one thread. */
	struct bd_access_set *access_sets;
	/* Where to note that a failure has stopped the job. */
	bool *is_stopped;
	/* Returns the item's error. */
	int (*take)(struct bd_copier *copier, const struct list *list, size_t index);
};

static int copy_pair(struct bd_copier *copier, int dir_fd, const struct batchdev_pair *pair)
{
	struct bd_entry entry = { { dir_fd, pair->source },
				  { dir_fd, pair->destination },
				  .follows = true,
				  .overwrite = BD_THROUGH_LINKS };
	const int error = bd_copy_file(copier, &entry);
	struct stat status;
	char inside[PATH_MAX];

	if (error != -EISDIR || bd_copier_stat(copier, entry.to, &status, 0) ||
	    !S_ISDIR(status.st_mode))
		return error;
	entry.to.path = inside;
	return bd_path_inside(pair, inside) ? bd_copy_file(copier, &entry) : -ENAMETOOLONG;
}

static int check_source(struct bd_copier *copier, const struct list *list, size_t index)
{
	const struct bd_place from = { list->dir_fd, list->pairs[index].source };
	struct stat status;

	if (list->access_sets && list->access_sets[index].is_known)
		return 0;

	const int error = bd_copier_stat(copier, from, &status, 0);

	return error ? error : bd_refusal_to_read(&status);
}

static int copy_item(struct bd_copier *copier, const struct list *list, size_t index)
{
	int error = check_source(copier, list, index);

	if (!error)
		error = copy_pair(copier, list->dir_fd, &list->pairs[index]);
	return list->errors[index] = error && copier->error ? -ECANCELED : error;
}

static int survey_item(struct bd_copier *copier, const struct list *list, size_t index)
{
	list->access_sets[index] = bd_access_set_of(copier, list->dir_fd, &list->pairs[index]);
	return 0;
}

/* Threads that each got one of their two descriptors all let go, so a wait may seem in vain. */
static int take_item(struct bd_chunk *chunk, struct bd_copier *copier, size_t index)
{
	const struct list *list = chunk->context;
	int waits = chunk->holder.has_given_up ? MOST_FRUITLESS_WAITS : 0, error;

	while ((error = list->take(copier, list, index)) == -EMFILE) {
		if (!bd_await_descriptor(chunk, 0, error)) {
			if (++waits >= MOST_FRUITLESS_WAITS)
				break;
			chunk->holder.has_given_up = false;
		}
		copier->error = chunk->error;
	}
	bd_holder_step(&chunk->holder, true);
	return error;
}

static void run_rows(struct bd_chunk *chunk)
{
	const struct list *list = chunk->context;
	struct bd_copier *copier = (void *)chunk->scratch;

	bd_copier_init(copier, chunk->executor);
	for (chunk->completed = 0;
	     !copier->error && chunk->completed < chunk->rows && !bd_job_is_stopped(chunk);
	     chunk->completed++) {
		if (take_item(chunk, copier, chunk->first + chunk->completed) &&
		    bd_item_failed(chunk))
			__atomic_store_n(list->is_stopped, true, __ATOMIC_RELAXED);
	}
	chunk->outcome = BD_DONE;
	chunk->error = copier->error;
}

static int take_each(struct list *list, size_t count, const struct batchdev_options *options)
{
	const struct bd_job job = { .run_rows = run_rows,
				    .most_rows = MOST_ROWS,
				    .ops_per_row = 1,
				    .scratch = sizeof(struct bd_copier),
				    .opens_files = true,
				    .can_overwrite = true,
				    .count = count,
				    .context = list };

	return bd_engine_run(&job, options);
}

static int copy_in_runs(struct list list, size_t count, const struct batchdev_options *options)
{
	list.take = survey_item;

	int error = take_each(&list, count, options);

	list.take = copy_item;
	while (!error && count && !*list.is_stopped) {
		const size_t run = bd_count_independent(list.access_sets, count);

		error = take_each(&list, run, options);
		list.pairs += run;
		list.errors += run;
		list.access_sets += run;
		count -= run;
	}
	return error;
}

static int copy_in_threads(struct list list, size_t count, const struct batchdev_options *options)
{
	list.access_sets = calloc(bd_min(count, MOST_SURVEYED), sizeof(*list.access_sets));

	int error = list.access_sets ? 0 : -ENOMEM;

	while (!error && count && !*list.is_stopped) {
		const size_t part = bd_min(count, MOST_SURVEYED);

		error = copy_in_runs(list, part, options);
		list.pairs += part;
		list.errors += part;
		count -= part;
	}
	free(list.access_sets);
	return error;
}

int batchdev_copy_many(int dir_fd, const struct batchdev_pair *pairs, size_t count, int *errors,
		       const struct batchdev_options *options)
{
	bool is_stopped = false;
	struct list list = { dir_fd, pairs, errors, .is_stopped = &is_stopped, .take = copy_item };
	struct batchdev_options own = options ? *options : (struct batchdev_options){ 0 };

	if (count && (!pairs || !errors))
		return -EINVAL;
	for (size_t index = 0; index < count; index++)
		errors[index] = -ECANCELED;
	for (size_t index = 0; index < count; index++) {
		if (!pairs[index].source || !pairs[index].destination)
			return -EINVAL;
	}
	own.threads = own.threads ? own.threads : BATCHDEV_THREADS_AUTO;
	if (count < (own.threads == BATCHDEV_THREADS_AUTO ? FEWEST_SHARED : 2))
		own.threads = 1;
	return own.threads > 1 ? copy_in_threads(list, count, &own) : take_each(&list, count, &own);
}
