// SPDX-License-Identifier: MIT
/* Adding up a tree by the rules of GNU du. */

#include "du.h"

#include <stdlib.h>

#include "share.h"

#define BLOCK_SHIFT 9

struct measure {
	struct bd_traversal traversal;
	struct batchdev_du *du;
	/* Under the crew's lock, as is the set of those counted. */
	struct batchdev_size *size;
	dev_t device;
	/* What the handler returned, which may be positive. */
	int verdict;
	int first_error;
};

static int tell_handler(struct measure *measure, const char *path, int error)
{
	measure->verdict = measure->du->on_failure(measure->du->context, path, error);
	return measure->verdict ? -ECANCELED : 0;
}

static int receive_failure(void *context, size_t index, const void *data, ssize_t size)
{
	const int *error = data;

	(void)index;
	(void)size;
	return tell_handler(context, (const char *)(error + 1), *error);
}

static int fail(struct bd_tree *tree, const char *name, int error, struct batchdev_size *sum)
{
	struct measure *measure = tree->job->context;
	struct bd_member *member = bd_tree_member(tree);

	sum->failures++;
	__atomic_compare_exchange_n(&measure->first_error, &(int){ 0 }, error, false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	if (!measure->du->on_failure)
		return 0;

	char *path = bd_directory_path(tree->current, name);

	if (!path)
		return -ENOMEM;
	error = bd_member_leads(member) ? tell_handler(measure, path, error)
					: bd_traversal_send_failure(member, path, error);
	free(path);
	return error;
}

static int count_once(struct measure *measure, const struct stat *status)
{
	pthread_mutex_lock(&measure->traversal.crew.lock);

	const int added = bd_inode_set_add(&measure->du->counted, status->st_dev, status->st_ino);

	pthread_mutex_unlock(&measure->traversal.crew.lock);
	return added;
}

/* 1 if the file is to be counted, 0 if not, or -ENOMEM. */
static inline int is_new(struct bd_tree *tree, const struct stat *status)
{
	struct measure *measure = tree->job->context;
	const unsigned int flags = measure->du->flags;
	const bool is_directory = S_ISDIR(status->st_mode);

	if ((flags & BATCHDEV_DU_ONE_FILE_SYSTEM) && status->st_dev != measure->device)
		return 0;
	if (bd_du_remembers(measure->du, status))
		return count_once(measure, status);
	/* A bind mount can show a directory again below itself. */
	return !is_directory || !bd_inode_set_has(&tree->ancestors, status->st_dev, status->st_ino);
}

static inline void add_wide(uint64_t *low, uint64_t *high, uint64_t more_low, uint64_t more_high)
{
	*high += more_high + __builtin_add_overflow(*low, more_low, low);
}

static inline __attribute__((always_inline)) int count(struct bd_tree *tree, const char *name,
						       const struct batchdev_stat *stat,
						       struct batchdev_size *sum)
{
	const struct stat *status = &stat->status;
	const uint64_t blocks = status->st_blocks;

	if (stat->error)
		return bd_means_gone(stat->error) && tree->current->depth
			       ? 0
			       : fail(tree, name, stat->error, sum);

	const int wanted = is_new(tree, status);

	if (wanted <= 0)
		return wanted;
	add_wide(&sum->bytes, &sum->bytes_high, blocks << BLOCK_SHIFT,
		 blocks >> (64 - BLOCK_SHIFT));
	add_wide(&sum->apparent_bytes, &sum->apparent_bytes_high, status->st_size, 0);
	if (!S_ISDIR(status->st_mode)) {
		sum->files++;
		return 0;
	}
	sum->directories++;

	struct bd_directory *child = bd_tree_enter(tree, name);

	if (!child)
		return -ENOMEM;
	child->device = status->st_dev;
	child->inode = status->st_ino;
	return 0;
}

static struct batchdev_usage usage_of(const struct batchdev_size *size)
{
	return (struct batchdev_usage){ .bytes = size->bytes,
					.apparent_bytes = size->apparent_bytes,
					.files = size->files + size->directories,
					.failures = size->failures,
					.bytes_high = size->bytes_high,
					.apparent_bytes_high = size->apparent_bytes_high };
}

static void publish(const struct bd_tree *tree, const struct batchdev_size *sum)
{
	struct measure *measure = tree->job->context;
	struct batchdev_size *size = measure->size;

	pthread_mutex_lock(&measure->traversal.crew.lock);
	add_wide(&size->bytes, &size->bytes_high, sum->bytes, sum->bytes_high);
	add_wide(&size->apparent_bytes, &size->apparent_bytes_high, sum->apparent_bytes,
		 sum->apparent_bytes_high);
	size->files += sum->files;
	size->directories += sum->directories;
	size->failures += sum->failures;
	if (measure->du->usage && bd_member_leads(bd_tree_member(tree)))
		*measure->du->usage = usage_of(size);
	pthread_mutex_unlock(&measure->traversal.crew.lock);
}

static int sift(struct bd_tree *tree, struct bd_directory *directory, const char *name)
{
	const struct batchdev_du *du = ((const struct measure *)tree->job->context)->du;

	if (du->exclude && bd_patterns_match(du->exclude, name))
		return 0;
	if (!du->excludes)
		return 1;

	char *path = bd_directory_path(directory, name);
	const int keeps = path ? !du->excludes(du->context, path) : -ENOMEM;

	free(path);
	return keeps;
}

static int visit(struct bd_tree *tree)
{
	const struct bd_directory *directory = tree->current;
	const struct bd_entries entries = *directory->entries;
	struct batchdev_size sum = { 0 };
	int error = bd_tree_mark_ancestor(tree) < 0 ? -ENOMEM : 0;

	for (size_t index = 0; !error && index < entries.count; index++)
		error = count(tree, entries.names[index], &entries.stats[index], &sum);
	if (!error && directory->error && !bd_directory_has_gone(directory))
		error = fail(tree, NULL, directory->error, &sum);
	publish(tree, &sum);
	return error;
}

static int count_top(struct bd_tree *tree, const char *path)
{
	struct measure *measure = tree->job->context;
	const bool follows = measure->du->follows_top;
	struct batchdev_stat top = { 0 };
	struct batchdev_size sum = { 0 };
	int64_t result;
	int error = bd_lane_call(tree->lane,
				 BD_CALL(newfstatat, tree->base->fd, (uintptr_t)path,
					 (uintptr_t)&top.status, follows ? 0 : AT_SYMLINK_NOFOLLOW),
				 &result);

	batchdev_clear(tree->lane->batch);
	if (error)
		return error;
	top.error = (int)result;
	measure->device = top.status.st_dev;
	error = count(tree, path, &top, &sum);
	if (tree->base->first_child)
		tree->base->first_child->follows = follows;
	publish(tree, &sum);
	return error;
}

int bd_du_measure(struct batchdev_du *du, int dir_fd, const char *path, struct batchdev_size *size,
		  const struct batchdev_options *options, uint64_t default_threads)
{
	struct measure measure = { .traversal.queue = { .receive = receive_failure,
							.context = &measure },
				   .du = du,
				   .size = size };
	const struct bd_tree_job job = { .sift = du->exclude || du->excludes ? sift : NULL,
					 .visit = visit,
					 .called_types = BD_EVERY_TYPE,
					 .context = &measure };

	*size = (struct batchdev_size){ 0 };
	if (!path)
		return -EINVAL;

	int error = bd_traversal_init(&measure.traversal, &job, options, default_threads);

	if (!error)
		error = bd_tree_start(&measure.traversal.tree, dir_fd, "");
	if (!error)
		error = bd_inode_set_copy(&measure.traversal.tree.ancestors, &du->ancestors);
	if (!error)
		error = count_top(&measure.traversal.tree, path);
	error = bd_traversal_run(&measure.traversal, error);
	if (measure.verdict)
		return measure.verdict;
	return error || du->only_tells ? error : measure.first_error;
}

int batchdev_du_new(struct batchdev_du **du, unsigned int flags,
		    batchdev_failure_handler *on_failure, void *context)
{
	*du = NULL;
	if (flags & ~(BATCHDEV_DU_ONE_FILE_SYSTEM | BATCHDEV_DU_OVERLAPPING))
		return -EINVAL;
	*du = malloc(sizeof(**du));
	if (!*du)
		return -ENOMEM;
	**du = (struct batchdev_du){ .flags = flags, .on_failure = on_failure, .context = context };
	return 0;
}

void batchdev_du_free(struct batchdev_du *du)
{
	if (du)
		bd_inode_set_destroy(&du->counted);
	free(du);
}

int batchdev_du_measure(struct batchdev_du *du, int dir_fd, const char *path,
			struct batchdev_usage *usage, const struct batchdev_options *options)
{
	struct batchdev_size size;

	*usage = (struct batchdev_usage){ 0 };
	du->usage = usage;

	const int error = bd_du_measure(du, dir_fd, path, &size, options, 1);

	*usage = usage_of(&size);
	return error;
}

int batchdev_tree_size(int dir_fd, const char *top, unsigned int flags, const char *const *exclude,
		       batchdev_failure_handler *on_failure, void *context,
		       struct batchdev_size *size, const struct batchdev_options *options)
{
	struct batchdev_du du = {
		.flags = flags, .on_failure = on_failure, .context = context, .follows_top = true
	};
	struct bd_pattern *patterns;

	if (!size || (flags & ~BATCHDEV_DU_ONE_FILE_SYSTEM))
		return -EINVAL;

	int error = bd_patterns_new(&patterns, exclude);

	du.exclude = patterns;
	if (!error)
		error = bd_du_measure(&du, dir_fd, top, size, options, BATCHDEV_THREADS_AUTO);
	bd_inode_set_destroy(&du.counted);
	free(patterns);
	return error;
}
