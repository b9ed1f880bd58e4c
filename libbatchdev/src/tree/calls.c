// SPDX-License-Identifier: MIT

#include "calls.h"

#include <dirent.h>

#include "jobs/one_call.h"

/* Fewer entries would not repay starting threads. */
#define FEWEST_SHARED 256

/* An unknown type waits for its stat. But an unlink comes with none, and can't be undone. */
static int is_kept(const struct bd_tree *tree, const struct bd_directory *directory,
		   const char *name, unsigned int type)
{
	const struct bd_filter *filter = &tree->traversal->filter;
	struct stat status;

	if (type != DT_UNKNOWN)
		return bd_filter_match(filter, directory, name, type) != 0;

	const bool as_file = bd_selection_match(directory->selection, name, false);
	const bool as_directory = bd_selection_match(directory->selection, name, true);

	if (as_file == as_directory || !tree->job->unlinks)
		return as_file || as_directory;
	if (fstatat(directory->fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return bd_means_gone(-errno) ? 1 : -errno;
	return S_ISDIR(status.st_mode) ? as_directory : as_file;
}

static int passes_filter(const struct bd_tree *tree, struct bd_directory *directory,
			 const char *name, unsigned int type)
{
	const int kept = is_kept(tree, directory, name, type);

	if (kept)
		return kept;
	while (tree->job->leave && directory &&
	       !__atomic_exchange_n(&directory->has_excluded, true, __ATOMIC_RELAXED))
		directory = directory->parent;
	return 0;
}

static int filter(struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	struct bd_entries *entries = directory->entries;
	size_t kept = first;

	for (size_t index = first; index < entries->count; index++) {
		const char *name = entries->names[index];
		int keeps = passes_filter(tree, directory, name, bd_entry_type(name));

		if (keeps > 0 && tree->job->select)
			keeps = tree->job->select(tree, directory, name);
		if (keeps < 0)
			return keeps;
		if (keeps)
			entries->names[kept++] = name;
	}
	entries->count = kept;
	return 0;
}

/* The stats show which entries have gone, and give the types that the listing did not. */
static void filter_again(const struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	struct bd_entries *entries = directory->entries;
	size_t kept = first;

	for (size_t index = first; index < entries->count; index++) {
		const char *name = entries->names[index];
		const struct batchdev_stat *stat =
			bd_tree_calls_on(tree, name) ? &entries->stats[index] : NULL;

		if (stat && (stat->error ? bd_means_gone(stat->error)
					 : bd_entry_type(name) == DT_UNKNOWN &&
						   !passes_filter(tree, directory, name,
								  IFTODT(stat->status.st_mode))))
			continue;
		if (stat && kept != index)
			entries->stats[kept] = *stat;
		entries->names[kept++] = name;
	}
	entries->count = kept;
}

static inline void record(struct batchdev_stat *stat, int result)
{
	stat->error = result;
	stat->reserved = 0;
	if (result)
		stat->status = (struct stat){ 0 };
}

static int stat_in_threads(const struct bd_tree *tree, const struct bd_directory *directory,
			   size_t first)
{
	const struct bd_entries *entries = directory->entries;
	const struct bd_one_call call = {
		SYS_newfstatat,		BD_PATH_TO_STAT,	 BD_SHARED,
		directory->fd,		entries->names + first,	 entries->count - first,
		entries->stats + first, { AT_SYMLINK_NOFOLLOW }, .most_rows = FEWEST_SHARED / 2
	};
	struct batchdev_options options = tree->executor->options;

	options.threads = tree->threads;
	return bd_one_call_run(&call, &options);
}

static int queue(struct bd_tree *tree, struct bd_directory *directory, size_t first)
{
	struct batchdev_batch *batch = tree->executor->batch;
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
	const bool keeps_all = !tree->job->select && bd_filter_keeps_all(&tree->traversal->filter);
	const int error = keeps_all ? 0 : filter(tree, directory, first);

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
	const struct bd_entries entries = *directory->entries;
	/* Threads have put their results in place already, and those may be failures. */
	const bool was_queued = directory->op != BD_NO_OP;
	const struct batchdev_result *result =
		tree->executor->batch->results + (was_queued ? directory->op : 0);
	const unsigned int types = tree->job->called_types;
	int errors = !was_queued;

	for (size_t index = first; was_queued && index < entries.count; index++) {
		if (types >> bd_entry_type(entries.names[index]) & 1) {
			errors |= (int)result->value;
			record(&entries.stats[index], (int)result++->value);
		}
	}
	if ((errors || entries.has_unknown_types) && !tree->job->unlinks)
		filter_again(tree, directory, first);
}
