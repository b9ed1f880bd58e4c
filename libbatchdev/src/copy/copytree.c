// SPDX-License-Identifier: MIT
/*
 * Copying a tree. The visit of a directory makes all of its entries, those that are directories
 * empty. Nothing changes it after that, so it gets its mode and times at once, and no
 * thread waits for another.
 */

#include <batchdev/copy.h>
#include <dirent.h>
#include <stdlib.h>

#include "cursor.h"
#include "directory.h"
#include "links.h"
#include "top.h"
#include "tree/descriptors.h"
#include "tree/patterns.h"
#include "tree/share.h"

#define ALL_FLAGS \
	(BATCHDEV_COPYTREE_SYMLINKS | BATCHDEV_COPYTREE_DIRS_EXIST_OK | BATCHDEV_COPYTREE_LINK)
/* The copy's top, the cursor, and a file with its copy. */
#define OWN_DESCRIPTORS 4
/* What the cursor needs of a directory to pass through it. */
#define PASSABLE (S_IRUSR | S_IXUSR)
/* Looking through more of the trail for each directory would take quadratic time. */
#define MOST_COMPARED 64

/* A directory whose mode would shut its owner out, and so is set when all else is done. */
struct postponed {
	struct postponed *next;
	char *path;
	mode_t mode;
};

struct copy {
	struct bd_traversal traversal;
	unsigned int flags;
	struct bd_pattern *exclude;
	size_t source_length;
	struct bd_top top;
	int top_fd;
	/* Children before their parents. Under the crew's lock. */
	struct postponed *postponed;

	batchdev_failure_handler *on_failure;
	void *context;
	int first_error;
	/* What on_failure returned, which may be positive. */
	int verdict;
};

/* One thread's. It has a lane of its own, as the tree's holds ops that wait. */
struct hand {
	struct copy *copy;
	struct bd_lane lane;
	struct bd_cursor cursor;
	struct bd_directory_copy directory;
	/* The current directory has had a visit, and more of its parts are to come. */
	bool is_midway;
	/* Why the current directory is not being copied. */
	int refusal;
	struct bd_copier copier;
};

static struct hand *hand_new(struct copy *copy, const struct batchdev_options *options)
{
	struct hand *hand = malloc(sizeof(*hand));

	if (!hand)
		return NULL;
	memset(hand, 0, offsetof(struct hand, copier));
	hand->copy = copy;
	bd_copier_init(&hand->copier, &hand->lane);
	hand->cursor.top_fd = copy->top_fd;
	bd_lane_obey(&hand->lane, options);
	hand->copier.error = bd_lane_open(&hand->lane, 1);
	return hand;
}

static void hand_free(void *state)
{
	struct hand *hand = state;

	bd_cursor_destroy(&hand->cursor);
	bd_lane_close(&hand->lane);
	free(hand);
}

static int tell(struct copy *copy, const char *path, int error)
{
	if (!copy->first_error)
		copy->first_error = error;
	if (copy->on_failure)
		copy->verdict = copy->on_failure(copy->context, path, error);
	return copy->verdict ? -ECANCELED : 0;
}

static int receive_failure(void *context, size_t index, const void *data, ssize_t size)
{
	const int *error = data;

	(void)index;
	(void)size;
	return tell(context, (const char *)(error + 1), *error);
}

/* Pass on the outcome for this entry, or for the current directory. Non-zero ends the job. */
static int report(struct bd_tree *tree, const char *name, int error)
{
	const struct hand *hand = tree->state;
	struct bd_member *member = bd_tree_member(tree);

	if (!error || hand->copier.error)
		return hand->copier.error;

	char *path = bd_directory_path(tree->current, name);

	if (!path)
		return -ENOMEM;
	error = bd_member_leads(member) ? tell(hand->copy, path, error)
					: bd_traversal_send_failure(member, path, error);
	free(path);
	return error;
}

/* Whether the error was for want of a descriptor, and the traversal has now given one up. */
static bool makes_room(struct bd_tree *tree, int error)
{
	struct hand *hand = tree->state;

	if (!bd_is_shortage(error) || hand->copier.error)
		return false;

	const int result = bd_tree_make_room(tree, false);

	if (result < 0)
		hand->copier.error = result;
	return result > 0;
}

/* The order is depth first, so but for the start of a loan, the parent is on the trail. */
static int move_cursor(struct bd_tree *tree)
{
	struct hand *hand = tree->state;
	const struct bd_directory *directory = tree->current;

	if (directory->parent != tree->base &&
	    !bd_cursor_go_up(&hand->copier, &hand->cursor, directory->depth - 1))
		return bd_cursor_go_down(&hand->copier, &hand->cursor, directory->name);

	char *path = bd_directory_path(directory, NULL);
	const int error = path ? bd_cursor_go_to(&hand->copier, &hand->cursor,
						 path + hand->copy->source_length)
			       : -ENOMEM;

	free(path);
	return error;
}

/* A link or a mount can lead either tree into the other. */
static bool trees_meet(const struct hand *hand, const struct stat *source)
{
	const struct bd_cursor *cursor = &hand->cursor;
	const struct bd_identity here = cursor->trail[cursor->depth - 1],
				 top = hand->copy->top.source;

	for (size_t level = 0; level < bd_min(cursor->depth, MOST_COMPARED); level++) {
		if (bd_is_same(cursor->trail[level], source))
			return true;
	}
	return bd_is_same(here, source) || (here.device == top.device && here.inode == top.inode);
}

static int begin_directory(struct bd_tree *tree)
{
	struct hand *hand = tree->state;
	struct bd_directory *directory = tree->current;
	int error;

	while (makes_room(tree, error = move_cursor(tree)))
		continue;
	if (directory->error || error)
		return directory->error ? directory->error : error;
	if (trees_meet(hand, directory->identity))
		return -EINVAL;
	directory->device = directory->identity->st_dev;
	directory->inode = directory->identity->st_ino;
	error = bd_tree_mark_ancestor(tree);
	if (error <= 0)
		return error ? error : -ELOOP;
	hand->directory = (struct bd_directory_copy){
		.source = { directory->fd, .status = *directory->identity },
		.copy = { hand->cursor.fd, .status = hand->cursor.status },
		.is_new = directory->is_new,
	};
	return bd_begin_directory(&hand->copier, &hand->directory);
}

static int postpone(struct bd_tree *tree, mode_t mode)
{
	struct copy *copy = tree->job->context;
	struct postponed *postponed = malloc(sizeof(*postponed));
	char *path = bd_directory_path(tree->current, NULL);

	if (!postponed || !path) {
		free(postponed);
		free(path);
		return -ENOMEM;
	}
	pthread_mutex_lock(&copy->traversal.crew.lock);
	*postponed = (struct postponed){ copy->postponed, path, mode };
	copy->postponed = postponed;
	pthread_mutex_unlock(&copy->traversal.crew.lock);
	return 0;
}

static int end_directory(struct bd_tree *tree)
{
	struct hand *hand = tree->state;
	const struct bd_directory *directory = tree->current;

	if (directory->error)
		return directory->error;
	hand->directory.source.fd = directory->fd;

	const int error = bd_end_directory(&hand->copier, &hand->directory);
	const mode_t mode = hand->directory.copy.status.st_mode & BD_MODE_BITS;

	if (!(~mode & PASSABLE) || !directory->first_child)
		return error;

	int reopened = BD_DO(&hand->copier, fchmod, hand->cursor.fd, mode | PASSABLE);

	if (!reopened)
		reopened = postpone(tree, mode);
	return error ? error : reopened;
}

static int make_directory(struct bd_tree *tree, const struct bd_entry *entry)
{
	struct hand *hand = tree->state;
	struct stat old;
	int error = bd_make_directory(&hand->copier, entry->from, entry->to);
	const bool is_new = !error;

	if (error == -EEXIST &&
	    !bd_copier_stat(&hand->copier, entry->to, &old, AT_SYMLINK_NOFOLLOW) &&
	    S_ISDIR(old.st_mode) && (hand->copy->flags & BATCHDEV_COPYTREE_DIRS_EXIST_OK))
		error = 0;
	if (error)
		return error;

	struct bd_directory *child = bd_tree_enter(tree, entry->from.path);

	if (!child)
		return hand->copier.error = -ENOMEM;
	child->follows = entry->follows;
	child->is_new = is_new;
	return 0;
}

/* Learn the type of what a link leads to, and refuse a directory that would never end. */
static int follow(struct bd_tree *tree, struct bd_place link, unsigned int *type)
{
	struct hand *hand = tree->state;
	struct stat status;
	int result = bd_copier_stat(&hand->copier, link, &status, 0);

	*type = IFTODT(status.st_mode);
	if (result || *type != DT_DIR)
		return result;
	if (bd_inode_set_has(&tree->ancestors, status.st_dev, status.st_ino))
		return -ELOOP;
	result = bd_is_within(&hand->copier, link, hand->cursor.trail[0]);
	return result > 0 ? -EINVAL : result;
}

/* Only the null device can be copied. */
static int copy_special(struct bd_copier *copier, const struct bd_entry *entry)
{
	struct stat status;
	int error = bd_copier_stat(copier, entry->from, &status, 0);

	if (!error)
		error = bd_refusal_to_read(&status);
	return error ? error : bd_copy_file(copier, entry);
}

static int copy_entry(struct bd_tree *tree, const char *name, const struct batchdev_stat *stat)
{
	struct hand *hand = tree->state;
	const unsigned int flags = hand->copy->flags;
	struct bd_entry entry = { .from = { tree->current->fd, name },
				  .to = { hand->cursor.fd, name } };
	unsigned int type = bd_entry_type(name);
	int error = 0;

	if (bd_tree_calls_on(tree, name)) {
		error = stat->error;
		type = IFTODT(stat->status.st_mode);
	}
	entry.follows = type == DT_LNK && !(flags & BATCHDEV_COPYTREE_SYMLINKS);
	if (entry.follows)
		error = follow(tree, entry.from, &type);
	if (error)
		return error;
	switch (type) {
	case DT_DIR:
		return make_directory(tree, &entry);
	case DT_LNK:
		return bd_copy_symlink(&hand->copier, &entry);
	case DT_REG:
		return flags & BATCHDEV_COPYTREE_LINK ? bd_link_or_copy(&hand->copier, &entry)
						      : bd_copy_file(&hand->copier, &entry);
	default:
		return copy_special(&hand->copier, &entry);
	}
}

static int copy_entries(struct bd_tree *tree)
{
	const struct bd_entries *entries = tree->current->entries;
	int error = 0;

	for (size_t index = 0; !error && index < entries->count; index++) {
		const char *name = entries->names[index];

		while (makes_room(tree, error = copy_entry(tree, name, &entries->stats[index])))
			continue;
		error = report(tree, name, error);
	}
	return error;
}

static int visit(struct bd_tree *tree)
{
	if (!tree->state) {
		tree->state = hand_new(tree->job->context, &tree->lane->options);
		tree->budget = bd_min(tree->budget, BD_TREE_HELD - OWN_DESCRIPTORS);
	}

	struct hand *hand = tree->state;

	if (!hand)
		return -ENOMEM;
	if (!hand->is_midway)
		hand->refusal = begin_directory(tree);
	hand->is_midway = !tree->current->read_to_end;

	const int error = hand->refusal ? hand->copier.error : copy_entries(tree);

	if (error || hand->is_midway)
		return error;
	return report(tree, NULL, hand->refusal ? hand->refusal : end_directory(tree));
}

static int sift(struct bd_tree *tree, struct bd_directory *directory, const char *name)
{
	const struct copy *copy = tree->job->context;

	(void)directory;
	return !bd_patterns_match(copy->exclude, name);
}

static int traverse(struct copy *copy, struct bd_place source,
		    const struct batchdev_options *options)
{
	const struct bd_tree_job job = { .sift = copy->exclude ? sift : NULL,
					 .visit = visit,
					 .free_state = hand_free,
					 .called_types = 1U << DT_UNKNOWN,
					 .opens_entries = true,
					 .identifies = true,
					 .context = copy };
	struct bd_tree *tree = &copy->traversal.tree;
	int error = bd_traversal_init(&copy->traversal, &job, options, BATCHDEV_THREADS_AUTO);

	if (!error)
		error = bd_tree_start(tree, source.dir_fd, "");

	struct bd_directory *top = error ? NULL : bd_tree_enter(tree, source.path);

	if (top) {
		top->follows = true;
		top->is_new = copy->top.is_new;
	} else if (!error) {
		error = -ENOMEM;
	}
	return bd_traversal_run(&copy->traversal, error);
}

static int set_mode_at(struct hand *hand, const struct postponed *postponed)
{
	char *names = strdup(postponed->path + hand->copy->source_length);
	int error = names ? bd_cursor_go_to(&hand->copier, &hand->cursor, names) : -ENOMEM;

	free(names);
	if (!error)
		error = BD_DO(&hand->copier, fchmod, hand->cursor.fd, postponed->mode);
	if (!error || hand->copier.error)
		return hand->copier.error;
	return tell(hand->copy, postponed->path, error);
}

/* Given an error, they are only freed. */
static int set_postponed_modes(struct hand *hand, int error)
{
	while (hand->copy->postponed) {
		struct postponed *postponed = hand->copy->postponed;

		hand->copy->postponed = postponed->next;
		if (!error)
			error = set_mode_at(hand, postponed);
		free(postponed->path);
		free(postponed);
	}
	return error;
}

static int copy_tree(struct copy *copy, const struct batchdev_options *options)
{
	const struct bd_place source = copy->top.from;
	struct hand *hand = hand_new(copy, options);
	int error;

	if (!hand)
		return -ENOMEM;
	hand->cursor.top_fd = copy->top_fd = bd_top_make(&hand->copier, &copy->top);
	if (copy->top_fd >= 0) {
		error = set_postponed_modes(hand, traverse(copy, source, options));
		bd_close(copy->top_fd);
	} else {
		error = hand->copier.error ? hand->copier.error
					   : tell(copy, source.path, copy->top_fd);
	}
	hand_free(hand);
	return error;
}

int batchdev_copytree(int dir_fd, const char *source, const char *destination, unsigned int flags,
		      const char *const *exclude, batchdev_failure_handler *on_failure,
		      void *context, const struct batchdev_options *options)
{
	if (!source || !destination || (flags & ~ALL_FLAGS))
		return -EINVAL;

	struct copy copy = { .traversal.queue = { .receive = receive_failure, .context = &copy },
			     .flags = flags,
			     .source_length = strlen(source),
			     .on_failure = on_failure,
			     .context = context };
	int error = bd_patterns_new(&copy.exclude, exclude);

	copy.top = (struct bd_top){ { dir_fd, source },
				    { dir_fd, destination },
				    copy.exclude,
				    .may_exist = flags & BATCHDEV_COPYTREE_DIRS_EXIST_OK };
	if (!error)
		error = copy_tree(&copy, options);
	free(copy.exclude);
	if (copy.verdict)
		return copy.verdict;
	return error ? error : copy.first_error;
}
