// SPDX-License-Identifier: MIT
/* Each thread queues what it finds in a directory as one record, which the caller unpacks. */

#include "scan.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/clock.h"
#include "descriptors.h"
#include "traversal.h"

/* The caller works on this long after the first find, as returning may cost it the GIL. */
#define LINGER BD_MILLISECOND

/* A record is this, then dirents whose offset is their error, each with its stat if wanted. */
struct head {
	size_t size;
	uint32_t depth;
	int error;
	char path[];
};

struct record {
	struct bd_writer writer;
	char *start, *end;
};

struct batchdev_scan {
	struct bd_traversal traversal;
	size_t stat_size;
	/* The record in hand, and how much of it has been given. */
	const struct head *head;
	ssize_t size, given;
};

/* With room for the entries from number first on; or, given its path, for the directory's error. */
static bool begin_record(struct bd_tree *tree, struct record *record, size_t first,
			 const char *failed_path)
{
	const struct batchdev_scan *scan = tree->job->context;
	const struct bd_directory *directory = tree->current;
	const size_t length = failed_path ? strlen(failed_path) : directory->path_length;
	const size_t head_size = sizeof(struct head) + (length + 8) / 8 * 8;
	size_t size = head_size;

	for (size_t index = first; index < directory->entries->count; index++)
		size += bd_entry_dirent(directory->entries->names[index])->size + scan->stat_size;
	record->writer =
		(struct bd_writer){ &tree->traversal->queue, tree->worker, .index = BD_ANY_ORDER };

	struct head *head = bd_writer_reserve(&record->writer, size);

	if (!head)
		return false;
	*head = (struct head){ head_size, directory->depth, failed_path ? directory->error : 0 };
	if (failed_path)
		memcpy(head->path, failed_path, length + 1);
	else
		bd_directory_put_path(directory, head->path);
	record->start = (char *)head;
	record->end = record->start + head_size;
	return true;
}

/* A worker may wait here for as long as the program likes. */
static int send_record(struct bd_tree *tree, struct record *record, int error)
{
	if (!error && !bd_worker_is_caller(tree->worker))
		error = bd_tree_rest(tree);
	if (!error)
		error = bd_writer_add(&record->writer, record->start, record->end - record->start);
	bd_writer_close(&record->writer);
	return error;
}

static int visit_entry(struct bd_tree *tree, size_t index, struct record *record)
{
	const struct batchdev_scan *scan = tree->job->context;
	const struct bd_filter *filter = &scan->traversal.filter;
	const char *name = tree->current->entries->names[index];
	const struct batchdev_stat *stat =
		bd_tree_calls_on(tree, name) ? &tree->current->entries->stats[index] : NULL;
	const int error = stat ? stat->error : 0;
	const unsigned int type =
		stat && !error ? IFTODT(stat->status.st_mode) : bd_entry_type(name);

	if (error) {
		bd_tree_fail(tree, name, error);
	} else if (type == DT_DIR || type != bd_entry_type(name)) {
		const unsigned int result = bd_filter_match(filter, tree->current, name, type);

		if (result & BD_ENTERS && tree->current->depth < filter->max_depth &&
		    !(stat && bd_tree_is_foreign(tree, &stat->status)) &&
		    !bd_tree_enter(tree, name))
			return -ENOMEM;
		if (!(result & BD_GIVES))
			return 0;
	}
	if (!record->start && !begin_record(tree, record, index, NULL))
		return -ENOMEM;

	const struct bd_dirent *listed = bd_entry_dirent(name);
	struct bd_dirent *copy = memcpy(record->end, listed, listed->size);

	copy->offset = error;
	copy->type = type;
	record->end += listed->size + scan->stat_size;
	if (stat && scan->stat_size)
		((struct stat *)record->end)[-1] = stat->status;
	return 0;
}

static int visit(struct bd_tree *tree)
{
	const struct bd_directory *directory = tree->current;
	struct record record = { 0 };
	int error = 0;

	for (size_t index = 0; !error && index < directory->entries->count; index++)
		error = visit_entry(tree, index, &record);
	if (record.start)
		error = send_record(tree, &record, error);
	if (error || !bd_directory_has_failed(directory))
		return error;
	bd_tree_fail(tree, NULL, directory->error);

	char *path = bd_directory_failed_path(directory);
	const bool has_record = path && begin_record(tree, &record, SIZE_MAX, path);

	free(path);
	return has_record ? send_record(tree, &record, 0) : -ENOMEM;
}

int batchdev_scan_new(struct batchdev_scan **scan, int dir_fd, const char *top,
		      const struct batchdev_filter *filter)
{
	const uint32_t flags = filter ? filter->flags : 0;
	const unsigned int needed =
		1U << DT_UNKNOWN | (flags & BATCHDEV_WALK_ONE_FILE_SYSTEM ? 1U << DT_DIR : 0);
	struct batchdev_scan *made = calloc(1, sizeof(*made));
	const struct bd_tree_job job = {
		.visit = visit,
		.context = made,
		.called_types = flags & BATCHDEV_SCAN_STAT ? BD_EVERY_TYPE : needed,
		.is_pulled = true,
		.is_search = true,
	};
	const struct bd_tree_options options = { .dir_fd = dir_fd, .top = top, .filter = filter };
	const int error = made ? bd_traversal_init(&made->traversal, &job, &options) : -ENOMEM;

	if (error)
		batchdev_scan_free(made);
	else
		made->stat_size = flags & BATCHDEV_SCAN_STAT ? sizeof(struct stat) : 0;
	*scan = error ? NULL : made;
	return error;
}

void batchdev_scan_free(struct batchdev_scan *scan)
{
	if (!scan)
		return;
	/* The latest options may be gone. */
	bd_executor_obey(&scan->traversal.group.caller.executor, NULL);
	bd_traversal_end(&scan->traversal, -ECANCELED);
	free(scan);
}

static bool has_entry(struct batchdev_scan *scan)
{
	struct bd_queue *queue = &scan->traversal.queue;
	const void *data;

	if (scan->given < scan->size)
		return true;
	if (scan->traversal.is_over || !bd_queue_take(queue) ||
	    !bd_queue_pull(queue, &data, &scan->size))
		return false;
	scan->head = data;
	scan->given = 0;
	return true;
}

bool bd_scan_take(struct batchdev_scan *scan, struct batchdev_entry *entry, bool *is_first)
{
	if (!has_entry(scan))
		return false;

	const struct head *head = scan->head;

	*is_first = !scan->given;
	if (*is_first)
		scan->given = (ssize_t)head->size;
	if (head->error) {
		*entry = (struct batchdev_entry){ .directory = head->path,
						  .depth = head->depth - 1,
						  .error = head->error };
		return true;
	}

	const struct bd_dirent *found = (const void *)((const char *)head + scan->given);
	const void *status = (const char *)found + found->size;

	scan->given += (ssize_t)(found->size + scan->stat_size);
	*entry = (struct batchdev_entry){
		.directory = head->path,
		.name = found->name,
		.depth = head->depth,
		.inode = found->inode,
		.status = scan->stat_size && !found->offset ? status : NULL,
		.type = found->type,
		.error = (int)found->offset,
	};
	return true;
}

/* Work until a record is in hand, or the traversal is over. */
static int traverse(struct batchdev_scan *scan)
{
	struct bd_tree *tree = &scan->traversal.tree;
	int64_t deadline = 0;
	int result;

	while ((result = bd_traversal_step(tree)) > 0) {
		if (!has_entry(scan))
			continue;
		if (!deadline)
			deadline = bd_clock_now() + LINGER;
		if (!tree->base || bd_clock_now() >= deadline)
			return bd_tree_pause(tree);
	}
	return result;
}

int bd_scan_fill(struct batchdev_scan *scan, const struct batchdev_options *options)
{
	if (has_entry(scan))
		return 1;

	int error = bd_traversal_resume(&scan->traversal, options);

	if (!error)
		error = traverse(scan);
	if (!error && has_entry(scan))
		return 1;
	scan->size = 0;
	return bd_traversal_end(&scan->traversal, error);
}

int batchdev_scan_next(struct batchdev_scan *scan, struct batchdev_entry *entry,
		       const struct batchdev_options *options)
{
	const int result = bd_scan_fill(scan, options);
	bool is_first;

	return result > 0 ? bd_scan_take(scan, entry, &is_first) : result;
}
