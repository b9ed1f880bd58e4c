// SPDX-License-Identifier: MIT
/* Adding up a tree by the rules of GNU du. */

#include "du.h"

#include <stdlib.h>

#include "descriptors.h"
#include "traversal.h"

#define BLOCK_SHIFT 9

struct measure {
	struct batchdev_du *du;
	/* Under the thread group's lock, as is the set of those counted. */
	struct batchdev_size total;
	/* Only the caller's thread writes this, so that its check can show progress. */
	struct batchdev_size *size;
};

static int fail(struct bd_tree *tree, const char *name, int error, struct batchdev_size *sum)
{
	sum->failures++;
	return bd_tree_fail(tree, name, error);
}

inline int bd_du_is_new(struct bd_tree *tree, struct batchdev_du *du, const struct stat *status)
{
	const bool is_directory = S_ISDIR(status->st_mode);

	if (bd_tree_is_foreign(tree, status))
		return 0;
	/* A bind mount can show a directory again below itself. */
	if (is_directory &&
	    (bd_inode_set_has(&tree->ancestors, status->st_dev, status->st_ino) ||
	     (du->ancestors && bd_inode_set_has(du->ancestors, status->st_dev, status->st_ino))))
		return 0;
	if (du->counts_links ||
	    !((du->flags & BATCHDEV_DU_OVERLAPPING) || (status->st_nlink > 1 && !is_directory)))
		return 1;
	pthread_mutex_lock(&tree->traversal->group.lock);

	const int added = bd_inode_set_add(&du->counted, status->st_dev, status->st_ino);

	pthread_mutex_unlock(&tree->traversal->group.lock);
	return added;
}

int bd_du_selects(const struct batchdev_du *du, const struct bd_directory *directory,
		  const char *name)
{
	char *path = bd_directory_path(directory, name);
	const int keeps = path ? !du->excludes(du->context, path) : -ENOMEM;

	free(path);
	return keeps;
}

int bd_du_enter(struct bd_tree *tree, const char *name, const struct stat *status)
{
	struct bd_directory *child = bd_tree_enter(tree, name);

	if (!child)
		return -ENOMEM;
	child->device = status->st_dev;
	child->inode = status->st_ino;
	child->is_identified = true;
	return 0;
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
		return fail(tree, name, stat->error, sum);

	const int wanted = bd_du_is_new(tree, ((struct measure *)tree->job->context)->du, status);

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
	return bd_du_enter(tree, name, status);
}

static void publish(const struct bd_tree *tree, const struct batchdev_size *sum)
{
	struct measure *measure = tree->job->context;
	struct batchdev_size *total = &measure->total;

	bd_progress_add(bd_tree_progress(tree), sum->files + sum->directories, sum->apparent_bytes);
	pthread_mutex_lock(&tree->traversal->group.lock);
	add_wide(&total->bytes, &total->bytes_high, sum->bytes, sum->bytes_high);
	add_wide(&total->apparent_bytes, &total->apparent_bytes_high, sum->apparent_bytes,
		 sum->apparent_bytes_high);
	total->files += sum->files;
	total->directories += sum->directories;
	total->failures += sum->failures;
	if (bd_worker_is_caller(tree->worker))
		*measure->size = *total;
	pthread_mutex_unlock(&tree->traversal->group.lock);
}

static int select_by_path(struct bd_tree *tree, struct bd_directory *directory, const char *name)
{
	return bd_du_selects(((const struct measure *)tree->job->context)->du, directory, name);
}

static int visit(struct bd_tree *tree)
{
	const struct bd_directory *directory = tree->current;
	const struct bd_entries entries = *directory->entries;
	struct batchdev_size sum = { 0 };
	int error = 0;

	for (size_t index = 0; !error && index < entries.count; index++)
		error = count(tree, entries.names[index], &entries.stats[index], &sum);
	if (!error && bd_directory_has_failed(directory))
		error = fail(tree, NULL, directory->error, &sum);
	publish(tree, &sum);
	return error;
}

/* The top is counted as any entry is, and so is entered only if it is a new directory. */
static int start(struct bd_tree *tree)
{
	const bool follows = ((const struct measure *)tree->job->context)->du->follows_top;
	const char *path = tree->traversal->options.top;
	struct batchdev_stat stat = { 0 };
	struct batchdev_size sum = { 0 };
	int error =
		bd_tree_call(tree,
			     BD_CALL(newfstatat, tree->base->fd, (uintptr_t)path,
				     (uintptr_t)&stat.status, follows ? 0 : AT_SYMLINK_NOFOLLOW),
			     &stat.error);

	tree->traversal->device = stat.status.st_dev;
	if (!error)
		error = count(tree, path, &stat, &sum);
	if (tree->base->first_child)
		tree->base->first_child->follows = follows;
	publish(tree, &sum);
	return error;
}

static int measure(struct batchdev_du *du, int dir_fd, const char *path,
		   const struct batchdev_filter *filter, struct batchdev_size *size,
		   const struct batchdev_options *options)
{
	struct measure measure = { .du = du, .size = size };
	const struct bd_tree_job job = { .start = start,
					 .select = du->excludes ? select_by_path : NULL,
					 .visit = visit,
					 .context = &measure,
					 .called_types = BD_EVERY_TYPE };

	if (!size)
		return -EINVAL;
	*size = measure.total;

	const int result = bd_traverse(
		&job, &(struct bd_tree_options){ dir_fd, path, filter, du->on_failure, du->context,
						 .run = options, .only_tells = du->only_tells });

	*size = measure.total;
	return result;
}

int batchdev_du_new(struct batchdev_du **du, unsigned int flags,
		    batchdev_failure_handler *on_failure, void *context)
{
	*du = NULL;
	if (flags & ~(BATCHDEV_WALK_ONE_FILE_SYSTEM | BATCHDEV_DU_OVERLAPPING))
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
			struct batchdev_size *size, const struct batchdev_options *options)
{
	const struct batchdev_filter filter = { .flags =
							du->flags & BATCHDEV_WALK_ONE_FILE_SYSTEM };
	struct batchdev_options own = options ? *options : (struct batchdev_options){ 0 };

	own.threads = own.threads ? own.threads : 1;
	return measure(du, dir_fd, path, &filter, size, &own);
}

int batchdev_tree_size(int dir_fd, const char *top, const struct batchdev_filter *filter,
		       batchdev_failure_handler *on_failure, void *context,
		       struct batchdev_size *size, const struct batchdev_options *options)
{
	struct batchdev_du du = { .on_failure = on_failure,
				  .context = context,
				  .follows_top = true };
	const int result = measure(&du, dir_fd, top, filter, size, options);

	bd_inode_set_destroy(&du.counted);
	return result;
}
