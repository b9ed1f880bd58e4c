// SPDX-License-Identifier: MIT

#include "calls.h"

#include "engine/engine.h"

/* Fewer entries would not repay starting threads. */
#define FEWEST_SHARED 256

static int sift(struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	struct bd_entries *entries = directory->entries;
	size_t kept = first;

	for (size_t index = first; index < entries->count; index++) {
		const int keeps = tree->job->sift(tree, directory, entries->names[index]);

		if (keeps < 0)
			return keeps;
		if (keeps)
			entries->names[kept++] = entries->names[index];
	}
	entries->count = kept;
	return 0;
}

static inline void record(struct batchdev_stat *stat, int result)
{
	stat->error = result;
	stat->reserved = 0;
	if (result)
		stat->status = (struct stat){ 0 };
}

static inline struct batchdev_stat *stat_of(const struct bd_chunk *chunk, size_t row)
{
	return (struct batchdev_stat *)chunk->context + chunk->first + row;
}

static inline bool emit(struct bd_chunk *chunk, size_t row)
{
	const struct bd_place place = chunk->places[row];

	bd_lane_add(chunk->lane,
		    BD_CALL(newfstatat, place.dir_fd, (uintptr_t)place.path,
			    (uintptr_t)&stat_of(chunk, row)->status, AT_SYMLINK_NOFOLLOW));
	return true;
}

static inline enum bd_outcome settle(struct bd_chunk *chunk, size_t row)
{
	record(stat_of(chunk, row), (int)chunk->lane->batch->results[row].value);
	return BD_DONE;
}

BD_JOB_ROWS(run_rows, emit, settle)

static int stat_in_threads(const struct bd_tree *tree, const struct bd_directory *directory,
			   size_t first)
{
	const struct bd_entries *entries = directory->entries;
	const struct bd_job job = { .run_rows = run_rows,
				    .most_rows = FEWEST_SHARED / 2,
				    .ops_per_row = 1,
				    .count = entries->count - first,
				    .paths = BD_PATHS(directory->fd, entries->names + first),
				    .context = entries->stats + first };
	struct batchdev_options options = tree->lane->options;

	options.threads = tree->threads;
	return bd_engine_run(&job, &options);
}

static int queue(struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	struct batchdev_batch *batch = tree->lane->batch;
	const struct bd_entries *entries = directory->entries;
	const char **names = entries->names;
	const size_t count = entries->count;
	const unsigned int types = tree->job->called_types;
	const bool unlinks = tree->job->unlinks;
	const int fd = directory->fd;

	directory->op = (int)batch->count;

	struct batchdev_op *op = bd_batch_append(batch, count - first);

	if (!op)
		return -ENOMEM;
	for (size_t index = first; index < count; index++) {
		if (!(types >> bd_entry_type(names[index]) & 1))
			continue;
		if (unlinks)
			*op++ = BD_CALL(unlinkat, fd, (uintptr_t)names[index]);
		else
			*op++ = BD_CALL(newfstatat, fd, (uintptr_t)names[index],
					(uintptr_t)&entries->stats[index].status,
					AT_SYMLINK_NOFOLLOW);
	}
	batch->count = op - batch->ops;
	return 0;
}

int bd_calls_queue(struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	const int error = tree->job->sift ? sift(tree, directory, first) : 0;

	directory->op = BD_NO_OP;
	if (error)
		return error;
	if (tree->threads > 1 && tree->job->called_types == BD_EVERY_TYPE &&
	    directory->entries->count - first >= FEWEST_SHARED)
		return stat_in_threads(tree, directory, first);
	return queue(tree, directory, first);
}

void bd_calls_collect(const struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	if (directory->op == BD_NO_OP)
		return;

	const struct bd_entries entries = *directory->entries;
	const struct batchdev_result *result = tree->lane->batch->results + directory->op;
	const unsigned int types = tree->job->called_types;

	for (size_t index = first; index < entries.count; index++) {
		if (types >> bd_entry_type(entries.names[index]) & 1)
			record(&entries.stats[index], (int)result++->value);
	}
}
