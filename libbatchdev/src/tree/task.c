// SPDX-License-Identifier: MIT

#include "task.h"

#include "base/budget.h"
#include "descriptors.h"

/* Taking a task costs time for each level above it, so deeper ones would be quadratic. */
#define DEEPEST_DONOR 64

static bool can_donate(const struct bd_tree *tree, const struct bd_directory *directory)
{
	if (!directory->first_child || directory->last_child->entries ||
	    directory->depth > DEEPEST_DONOR)
		return false;
	return directory != tree->current ||
	       (directory->read_to_end && directory->first_child != directory->last_child);
}

static struct bd_directory *find_donor(const struct bd_tree *tree)
{
	struct bd_directory *donor = NULL;

	for (unsigned int slot = 0; slot < tree->held_count; slot++) {
		if (can_donate(tree, tree->held[slot]) &&
		    (!donor || tree->held[slot]->depth < donor->depth))
			donor = tree->held[slot];
	}
	return donor;
}

/* Move the latter half of the children, but none that has been read ahead. */
static void move_children(struct bd_directory *from, struct bd_directory *to)
{
	struct bd_directory **cut = &from->first_child, *last_kept = NULL;
	size_t count = 0, read = 0;

	for (const struct bd_directory *child = from->first_child; child; child = child->next) {
		count++;
		read = child->entries ? count : read;
	}
	for (size_t kept = 0; kept < count / 2 || kept < read; kept++) {
		last_kept = *cut;
		cut = &last_kept->next;
	}
	to->first_child = *cut;
	to->last_child = from->last_child;
	from->last_child = last_kept;
	*cut = NULL;
	for (struct bd_directory *child = to->first_child; child; child = child->next)
		child->parent = to;
}

/* False if no descriptor or memory can be spared. */
static bool donate(struct bd_tree *tree, struct bd_directory *donor)
{
	struct bd_traversal *traversal = tree->traversal;
	const int fd = (int)bd_syscall3(SYS_fcntl, donor->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0 || !bd_budget_keep(fd))
		return false;

	struct bd_directory *task = bd_directory_stand_in(donor);

	if (!task) {
		bd_close(fd);
		return false;
	}
	move_children(bd_directory_ref(donor), task);
	task->fd = fd;
	task->next = traversal->tasks;
	traversal->tasks = task;
	traversal->task_count++;
	/* The workers now keep the CPUs busy, with no need for more. */
	tree->threads = 1;
	return true;
}

void bd_task_offer(struct bd_tree *tree)
{
	struct bd_traversal *traversal = tree->traversal;
	struct bd_thread_group *group = &traversal->group;

	if (tree->job->is_ordered ||
	    (bd_worker_is_alone(tree->worker) && group->growth.most <= 1) ||
	    tree->current->depth > 2 * DEEPEST_DONOR)
		return;

	struct bd_directory *donor = find_donor(tree);

	if (!donor)
		return;
	pthread_mutex_lock(&group->lock);

	const bool has_taker = traversal->idle > traversal->task_count;

	if (!traversal->is_over_budget &&
	    (has_taker ||
	     (!traversal->tasks && bd_growth_is_due(&group->growth, &tree->worker->pace)))) {
		if (!donate(tree, donor))
			traversal->is_over_budget = true;
		else if (has_taker)
			bd_group_wake(group);
		else
			bd_group_start_thread(tree->worker);
	}
	pthread_mutex_unlock(&group->lock);
}

static int begin_task(struct bd_tree *tree, struct bd_directory *task)
{
	tree->base = tree->current = task;
	bd_tree_hold(tree, task, task->fd);
	for (const struct bd_directory *above = task; above; above = above->parent) {
		if (above->is_identified &&
		    bd_inode_set_add(&tree->ancestors, above->device, above->inode) < 0)
			return -ENOMEM;
	}
	return 0;
}

int bd_task_take(struct bd_tree *tree)
{
	struct bd_traversal *traversal = tree->traversal;
	const bool pulls = bd_worker_is_caller(tree->worker) && tree->job->is_pulled;
	int error = 0;

	pthread_mutex_lock(&traversal->group.lock);

	struct bd_directory *task = traversal->tasks;
	const bool goes_on = task || traversal->busy;

	if (task) {
		traversal->tasks = task->next;
		traversal->task_count--;
		traversal->busy++;
	} else if (goes_on && !(pulls && bd_queue_has_due(&traversal->queue))) {
		traversal->idle++;
		error = bd_group_wait(tree->worker);
		traversal->idle--;
	}
	pthread_mutex_unlock(&traversal->group.lock);
	if (task)
		error = begin_task(tree, task);
	return error ? error : goes_on;
}

/* Its descriptor leads to its parent, whose stand-in takes over the reference that it had. */
static int adopt(struct bd_tree *tree, struct bd_directory *directory, int fd)
{
	struct bd_directory *parent = directory->parent;
	struct bd_directory *base = parent->parent ? bd_directory_stand_in(parent) : parent;

	tree->current = bd_directory_ref(directory);
	tree->base = base ? base : directory;
	if (fd >= 0)
		bd_tree_hold(tree, directory, fd);
	if (!base)
		return -ENOMEM;
	directory->parent = base;
	return 0;
}

int bd_task_finish(struct bd_tree *tree)
{
	struct bd_traversal *traversal = tree->traversal;
	struct bd_directory *directory = tree->base;
	const int fd = tree->held_count ? directory->fd : -1;

	tree->held_count = 0;
	tree->base = tree->current = NULL;
	bd_inode_set_destroy(&tree->ancestors);
	while (bd_directory_unref(directory)) {
		struct bd_directory *parent = directory->parent;

		if (tree->job->leave && !directory->is_stand_in)
			return adopt(tree, directory, fd);
		bd_directory_free(directory);
		directory = parent;
	}
	bd_close(fd);
	bd_tree_set_active(tree, false);
	pthread_mutex_lock(&traversal->group.lock);
	if (!--traversal->busy)
		bd_group_wake(&traversal->group);
	pthread_mutex_unlock(&traversal->group.lock);
	return 0;
}

void bd_task_drop_all(struct bd_traversal *traversal)
{
	while (traversal->tasks) {
		struct bd_directory *task = traversal->tasks;

		traversal->tasks = task->next;
		bd_close(task->fd);
		bd_directory_drop(task);
	}
}
