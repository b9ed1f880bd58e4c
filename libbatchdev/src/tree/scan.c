// SPDX-License-Identifier: MIT
/* Each thread packs what it finds in a directory as one record of the queue, which the caller
 * unpacks. */

#include "scan.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/clock.h"
#include "descriptors.h"
#include "patterns.h"
#include "share.h"

/* The caller works on this long after the first find, as returning may cost it the GIL. */
#define LINGER BD_MILLISECOND
#define MOST_LINGERING BD_MESSAGE_CAPACITY

/* A parcel is the directory's record and then its entries'. A stat may follow each name. */
struct record {
	uint64_t inode_or_depth;
	uint32_t size;
	int16_t error;
	uint8_t type;
	bool has_stat;
	char name[];
};

struct parcel {
	struct bd_writer writer;
	char *bytes;
	size_t size;
};

struct batchdev_scan {
	struct bd_traversal traversal;
	struct bd_tree_job job;
	struct bd_pattern *include, *exclude;
	struct batchdev_filter filter;
	struct bd_origin origin;
	enum {
		NEW,
		WORKING,
		/* But parcels may wait. */
		TRAVERSED,
		OVER
	} state;
	int error, first_failure;
	/* The parcel in hand, and how much of it has been given. */
	const char *parcel;
	ssize_t size, given;
	char top[];
};

static bool is_wanted(const struct batchdev_scan *scan, const char *name, unsigned int type)
{
	return (type == DT_UNKNOWN || scan->filter.types >> type & 1) &&
	       (!scan->include || bd_patterns_match(scan->include, name));
}

static bool may_be_directory(const char *name)
{
	return bd_entry_type(name) == DT_DIR || bd_entry_type(name) == DT_UNKNOWN;
}

static int sift(struct bd_tree *tree, struct bd_directory *directory, const char *name)
{
	const struct batchdev_scan *scan = tree->job->context;

	(void)directory;
	return (may_be_directory(name) || is_wanted(scan, name, bd_entry_type(name))) &&
	       !(scan->exclude && bd_patterns_match(scan->exclude, name));
}

static size_t record_size(size_t length, bool has_stat)
{
	return sizeof(struct record) + (length + 8) / 8 * 8 + (has_stat ? sizeof(struct stat) : 0);
}

static void pack(struct parcel *parcel, const struct record *head, const char *name,
		 const struct stat *status)
{
	struct record *record = (void *)(parcel->bytes + parcel->size);
	const size_t length = strlen(name);

	*record = *head;
	record->size = record_size(length, status);
	record->has_stat = status;
	memcpy(record->name, name, length + 1);
	parcel->size += record->size;
	if (status)
		memcpy(parcel->bytes + parcel->size - sizeof(*status), status, sizeof(*status));
}

/* With room for the entries from number first on. */
static bool begin_parcel(struct bd_tree *tree, struct parcel *parcel, size_t first, int error)
{
	struct batchdev_scan *scan = tree->job->context;
	const struct bd_directory *directory = tree->current;
	const struct bd_entries *entries = directory->entries;
	size_t room = record_size(directory->path_length, false);

	for (size_t index = first; index < entries->count; index++)
		room += record_size(strlen(entries->names[index]),
				    scan->filter.flags & BATCHDEV_SCAN_STAT);

	char *path = bd_directory_path(directory, NULL);

	*parcel = (struct parcel){ .writer = { &scan->traversal.queue, bd_tree_member(tree),
					       .index = BD_ANY_ORDER } };
	parcel->bytes = path ? bd_writer_reserve(&parcel->writer, room) : NULL;
	if (parcel->bytes)
		pack(parcel,
		     &(struct record){ .inode_or_depth = directory->depth,
				       .error = (int16_t)error },
		     path, NULL);
	free(path);
	return parcel->bytes;
}

static int visit_entry(struct bd_tree *tree, size_t index, struct parcel *parcel)
{
	const struct batchdev_scan *scan = tree->job->context;
	const struct batchdev_filter *filter = &scan->filter;
	const char *name = tree->current->entries->names[index];
	const struct batchdev_stat *stat =
		bd_tree_calls_on(tree, name) ? &tree->current->entries->stats[index] : NULL;
	const struct stat *status = stat && !stat->error ? &stat->status : NULL;
	const struct record head = { .inode_or_depth = bd_entry_inode(name),
				     .error = (int16_t)(stat ? stat->error : 0),
				     .type = status ? IFTODT(status->st_mode)
						    : bd_entry_type(name) };

	if (bd_means_gone(head.error))
		return 0;
	if (head.type == DT_DIR && !head.error && tree->current->depth < filter->max_depth &&
	    !(scan->job.is_confined && status && status->st_dev != tree->device) &&
	    !bd_tree_enter(tree, name))
		return -ENOMEM;
	/* sift() has judged the rest, unless it was replaced since the listing. */
	if (!head.error && (may_be_directory(name) || head.type != bd_entry_type(name)) &&
	    !is_wanted(scan, name, head.type))
		return 0;
	if (!parcel->bytes && !begin_parcel(tree, parcel, index, 0))
		return -ENOMEM;
	pack(parcel, &head, name, filter->flags & BATCHDEV_SCAN_STAT ? status : NULL);
	return 0;
}

/* Sending may wait for as long as the caller likes. */
static int send_parcel(struct bd_tree *tree, struct parcel *parcel, int error)
{
	if (!error && !bd_member_leads(bd_tree_member(tree)))
		error = bd_tree_rest(tree);
	if (!error)
		error = bd_writer_add(&parcel->writer, parcel->bytes, (ssize_t)parcel->size);
	bd_writer_close(&parcel->writer);
	return error;
}

static int visit(struct bd_tree *tree)
{
	const struct bd_directory *directory = tree->current;
	struct parcel parcel = { 0 };
	int error = 0;

	for (size_t index = 0; !error && index < directory->entries->count; index++)
		error = visit_entry(tree, index, &parcel);
	if (parcel.bytes)
		error = send_parcel(tree, &parcel, error);
	if (error || !directory->error || bd_directory_has_gone(directory))
		return error;
	return begin_parcel(tree, &parcel, SIZE_MAX, directory->error)
		       ? send_parcel(tree, &parcel, 0)
		       : -ENOMEM;
}

static bool is_valid(const struct batchdev_filter *filter)
{
	return !(filter->flags & ~(BATCHDEV_SCAN_ONE_FILE_SYSTEM | BATCHDEV_SCAN_STAT)) &&
	       !(filter->reserved[0] | filter->reserved[1] | filter->reserved[2] |
		 filter->reserved[3]);
}

static void describe_job(struct batchdev_scan *scan)
{
	struct batchdev_filter *filter = &scan->filter;
	const bool is_confined = filter->flags & BATCHDEV_SCAN_ONE_FILE_SYSTEM;
	const unsigned int needed = 1U << DT_UNKNOWN | (is_confined ? 1U << DT_DIR : 0);

	scan->job = (struct bd_tree_job){
		.sift = scan->include || scan->exclude || filter->types ? sift : NULL,
		.visit = visit,
		.called_types = filter->flags & BATCHDEV_SCAN_STAT ? BD_EVERY_TYPE : needed,
		.is_confined = is_confined,
		.context = scan,
	};
	filter->types = filter->types ? filter->types : BD_EVERY_TYPE;
	filter->max_depth = filter->max_depth ? filter->max_depth : SIZE_MAX;
}

int batchdev_scan_new(struct batchdev_scan **scan, int dir_fd, const char *top,
		      const struct batchdev_filter *filter)
{
	*scan = NULL;
	if (!top || (filter && !is_valid(filter)))
		return -EINVAL;

	struct batchdev_scan *made = calloc(1, sizeof(*made) + strlen(top) + 1);

	if (!made)
		return -ENOMEM;
	memcpy(made->top, top, strlen(top) + 1);
	if (filter)
		made->filter = *filter;
	if (bd_origin_init(&made->origin, dir_fd, top) ||
	    bd_patterns_new(&made->include, made->filter.include) ||
	    bd_patterns_new(&made->exclude, made->filter.exclude)) {
		batchdev_scan_free(made);
		return -ENOMEM;
	}
	describe_job(made);
	*scan = made;
	return 0;
}

/* A child of fork has none of the threads, and shares each directory's offset with its parent. */
static bool is_orphaned(const struct batchdev_scan *scan)
{
	return bd_queue_is_inherited(&scan->traversal.queue);
}

static int end(struct batchdev_scan *scan, int error)
{
	if (is_orphaned(scan)) {
		bd_tree_destroy(&scan->traversal.tree);
		error = -ECHILD;
	} else if (scan->state != NEW) {
		error = bd_traversal_end(&scan->traversal, error);
	}
	bd_origin_destroy(&scan->origin);
	scan->state = OVER;
	scan->error = error ? error : scan->first_failure;
	return scan->error;
}

void batchdev_scan_free(struct batchdev_scan *scan)
{
	if (!scan)
		return;
	/* The latest options may be gone. */
	bd_lane_obey(&scan->traversal.crew.leader.lane, NULL);
	if (scan->state != OVER)
		end(scan, -ECANCELED);
	bd_queue_destroy(&scan->traversal.queue);
	free(scan->include);
	free(scan->exclude);
	free(scan);
}

static bool has_entry(struct batchdev_scan *scan)
{
	struct bd_queue *queue = &scan->traversal.queue;
	const void *data;

	if (scan->given < scan->size)
		return true;
	if (scan->state == OVER || !bd_queue_take(queue) ||
	    !bd_queue_pull(queue, &data, &scan->size))
		return false;
	scan->parcel = data;
	scan->given = 0;
	return true;
}

bool bd_scan_take(struct batchdev_scan *scan, struct batchdev_entry *entry, bool *is_first)
{
	if (!has_entry(scan))
		return false;

	const struct record *directory = (const void *)scan->parcel;

	*is_first = !scan->given;
	if (*is_first && !directory->error)
		scan->given = directory->size;

	const struct record *record = (const void *)(scan->parcel + scan->given);
	const bool is_entry = record != directory;

	scan->given += record->size;
	if (!scan->first_failure)
		scan->first_failure = record->error;
	*entry = (struct batchdev_entry){
		.directory = directory->name,
		.name = is_entry ? record->name : NULL,
		.depth = directory->inode_or_depth - !is_entry,
		.inode = is_entry ? record->inode_or_depth : 0,
		.type = record->type,
		.error = record->error,
	};
	if (record->has_stat)
		entry->status = (const struct stat *)(scan->parcel + scan->given) - 1;
	return true;
}

static int begin(struct batchdev_scan *scan, const struct batchdev_options *options)
{
	struct bd_tree *tree = &scan->traversal.tree;

	scan->state = WORKING;
	if (bd_traversal_init(&scan->traversal, &scan->job, options, BATCHDEV_THREADS_AUTO) ||
	    bd_tree_start(tree, scan->origin.fd, "") || !bd_tree_enter(tree, scan->top))
		return -ENOMEM;
	tree->origin = &scan->origin;
	tree->base->first_child->follows = true;
	return 0;
}

static bool is_far_ahead(struct bd_traversal *traversal)
{
	pthread_mutex_lock(&traversal->crew.lock);

	const bool is_far = traversal->queue.weight >= MOST_LINGERING;

	pthread_mutex_unlock(&traversal->crew.lock);
	return is_far;
}

/* Returns 1 with a parcel in hand, or 0 when the traversal is over. */
static int traverse(struct batchdev_scan *scan)
{
	struct bd_traversal *traversal = &scan->traversal;
	int64_t deadline = 0;

	for (;;) {
		const int result = bd_traversal_step(traversal);

		if (result <= 0)
			return result;
		if (!has_entry(scan))
			continue;
		if (!deadline)
			deadline = bd_clock_now() + LINGER;
		if (!traversal->tree.base || is_far_ahead(traversal) || bd_clock_now() >= deadline)
			return 1;
	}
}

int bd_scan_fill(struct batchdev_scan *scan, const struct batchdev_options *options)
{
	struct bd_traversal *traversal = &scan->traversal;

	if (has_entry(scan))
		return 1;
	if (scan->state == OVER)
		return scan->error;
	if (is_orphaned(scan))
		return end(scan, -ECHILD);
	bd_lane_obey(&traversal->crew.leader.lane, options);

	int result = scan->state == NEW ? begin(scan, options) : 0;

	if (!result && scan->state == WORKING) {
		result = traverse(scan);
		if (!result)
			scan->state = TRAVERSED;
		else if (result > 0 && traversal->tree.base)
			result = bd_tree_rest(&traversal->tree);
		bd_tree_set_active(&traversal->tree, false);
	}
	return result >= 0 && has_entry(scan) ? 1 : end(scan, result);
}

int batchdev_scan_next(struct batchdev_scan *scan, struct batchdev_entry *entry,
		       const struct batchdev_options *options)
{
	const int result = bd_scan_fill(scan, options);
	bool is_first;

	return result > 0 ? bd_scan_take(scan, entry, &is_first) : result;
}
