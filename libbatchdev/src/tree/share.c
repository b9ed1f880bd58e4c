// SPDX-License-Identifier: MIT

#include "share.h"

#include <stdlib.h>

#include "base/spare.h"
#include "order.h"

/* A loan copies its path and ancestors, so deeper ones would cost quadratic time. */
#define DEEPEST_LOAN 64

struct bd_loan {
	struct bd_loan *next;
	/* A copy of the parent, whose name is its whole path. */
	struct bd_directory *base;
	dev_t device;
	struct bd_inode_set ancestors;
};

static void free_loan(struct bd_loan *loan)
{
	if (loan->base) {
		bd_close(loan->base->fd);
		bd_directory_free(loan->base);
	}
	bd_inode_set_destroy(&loan->ancestors);
	free(loan);
}

static bool can_lend(const struct bd_tree *tree, const struct bd_directory *directory)
{
	if (directory->fd < 0 || !directory->first_child || directory->last_child->entries ||
	    directory->depth > DEEPEST_LOAN)
		return false;
	return directory != tree->current ||
	       (directory->read_to_end && directory->first_child != directory->last_child);
}

static struct bd_directory *find_lender(const struct bd_tree *tree)
{
	struct bd_directory *lender = can_lend(tree, tree->base) ? tree->base : NULL;

	for (unsigned int slot = 0; slot < tree->held_count; slot++) {
		if (can_lend(tree, tree->held[slot]) &&
		    (!lender || tree->held[slot]->depth < lender->depth))
			lender = tree->held[slot];
	}
	return lender;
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

static int copy_ancestors(const struct bd_tree *tree, const struct bd_directory *lender,
			  struct bd_inode_set *ancestors)
{
	if (bd_inode_set_copy(ancestors, &tree->ancestors))
		return -ENOMEM;
	for (const struct bd_directory *below = tree->current; below != lender;
	     below = below->parent) {
		if (below->is_ancestor)
			bd_inode_set_remove(ancestors, below->device, below->inode);
	}
	return 0;
}

/* NULL if no descriptor or memory can be spared. */
static struct bd_loan *make_loan(const struct bd_tree *tree, struct bd_directory *lender)
{
	const int fd = (int)bd_syscall3(SYS_fcntl, lender->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0 || !bd_spare_keep(fd))
		return NULL;

	struct bd_loan *loan = calloc(1, sizeof(*loan));
	char *path = bd_directory_path(lender, NULL);
	struct bd_directory *base = loan && path ? bd_directory_new(NULL, path) : NULL;

	free(path);
	if (!base || copy_ancestors(tree, lender, &loan->ancestors)) {
		free(base);
		free(loan);
		bd_close(fd);
		return NULL;
	}
	base->fd = fd;
	base->depth = lender->depth;
	base->is_borrowed = true;
	move_children(lender, base);
	loan->base = base;
	loan->device = tree->device;
	return loan;
}

static void offer(struct bd_traversal *traversal, struct bd_tree *tree)
{
	struct bd_member *member = bd_tree_member(tree);
	struct bd_crew *crew = &traversal->crew;
	struct bd_directory *lender =
		tree->current->depth <= 2 * DEEPEST_LOAN ? find_lender(tree) : NULL;

	if (!lender)
		return;
	pthread_mutex_lock(&crew->lock);

	const bool has_taker = traversal->idle > traversal->loan_count;

	if (!traversal->has_no_spare &&
	    (has_taker || (!traversal->loans && bd_growth_is_due(&crew->growth, &member->pace)))) {
		struct bd_loan *loan = make_loan(tree, lender);

		traversal->has_no_spare = !loan;
		if (loan) {
			loan->next = traversal->loans;
			traversal->loans = loan;
			traversal->loan_count++;
			/* The crew now has the CPUs busy, with no need for more. */
			tree->threads = 1;
			if (has_taker)
				bd_crew_wake(crew);
			else
				bd_crew_start_thread(member);
		}
	}
	pthread_mutex_unlock(&crew->lock);
}

/* Returns 1 with a loan or after a wait, and 0 if all is done. */
static int borrow(struct bd_traversal *traversal, struct bd_tree *tree)
{
	struct bd_member *member = bd_tree_member(tree);
	struct bd_crew *crew = &traversal->crew;
	int error = 0;

	pthread_mutex_lock(&crew->lock);

	struct bd_loan *loan = traversal->loans;
	const bool goes_on = loan || traversal->busy;

	if (loan) {
		traversal->loans = loan->next;
		traversal->loan_count--;
		traversal->busy++;
	} else if (goes_on && !(bd_member_leads(member) && !crew->serve &&
				bd_queue_has_due(&traversal->queue))) {
		traversal->idle++;
		error = bd_crew_wait(member);
		traversal->idle--;
	}
	pthread_mutex_unlock(&crew->lock);
	if (loan) {
		tree->base = tree->current = loan->base;
		tree->device = loan->device;
		tree->ancestors = loan->ancestors;
		free(loan);
	}
	return error ? error : goes_on;
}

static void close_borrowed(const struct bd_tree *tree)
{
	if (tree->base && tree->base->is_borrowed)
		bd_close(tree->base->fd);
}

static void give_back(struct bd_traversal *traversal, struct bd_tree *tree)
{
	close_borrowed(tree);
	bd_tree_set_active(tree, false);
	bd_directory_free(tree->base);
	tree->base = tree->current = NULL;
	bd_inode_set_destroy(&tree->ancestors);
	pthread_mutex_lock(&traversal->crew.lock);
	if (!--traversal->busy)
		bd_crew_wake(&traversal->crew);
	pthread_mutex_unlock(&traversal->crew.lock);
}

static int step(struct bd_traversal *traversal, struct bd_tree *tree)
{
	struct bd_member *member = bd_tree_member(tree);

	if (!tree->base)
		return borrow(traversal, tree);

	const int result = bd_tree_visit_next(tree);

	if (result < 0)
		return result;
	if (!result)
		give_back(traversal, tree);
	else if (!bd_member_is_alone(member) || traversal->crew.growth.most > 1)
		offer(traversal, tree);

	const int error = bd_crew_attend(member);

	return error ? error : 1;
}

static int work(struct bd_member *member)
{
	struct bd_traversal *traversal = member->crew->context;
	struct bd_tree tree;
	/* A thread that lacks memory leaves the work to the others. */
	int result = !bd_tree_init(&tree, traversal->job, &member->lane);

	while (result > 0)
		result = step(traversal, &tree);
	close_borrowed(&tree);
	bd_tree_destroy(&tree);
	return result;
}

int bd_traversal_init(struct bd_traversal *traversal, const struct bd_tree_job *job,
		      const struct batchdev_options *options, uint64_t default_threads)
{
	traversal->crew.work = work;
	traversal->crew.context = traversal;
	bd_queue_init(&traversal->queue, &traversal->crew, traversal->queue.receive,
		      traversal->queue.context);
	traversal->job = job;
	traversal->busy = 1;
	bd_crew_init(&traversal->crew, options, default_threads, BATCHDEV_WALK_MAX_FDS);

	const int error = bd_tree_init(&traversal->tree, job, &traversal->crew.leader.lane);

	traversal->tree.threads = options && options->threads ? options->threads : default_threads;
	return error;
}

int bd_traversal_step(struct bd_traversal *traversal)
{
	return step(traversal, &traversal->tree);
}

int bd_traversal_end(struct bd_traversal *traversal, int error)
{
	error = bd_crew_end(&traversal->crew, error);
	if (traversal->queue.receive)
		bd_queue_destroy(&traversal->queue);
	close_borrowed(&traversal->tree);
	bd_tree_destroy(&traversal->tree);
	while (traversal->loans) {
		struct bd_loan *loan = traversal->loans;

		traversal->loans = loan->next;
		free_loan(loan);
	}
	return error;
}

int bd_traversal_send_failure(struct bd_member *member, const char *path, int error)
{
	struct bd_traversal *traversal = member->crew->context;
	struct bd_writer writer = { &traversal->queue, member, .index = BD_ANY_ORDER };
	const size_t size = strlen(path) + 1;
	int *record = bd_writer_reserve(&writer, sizeof(error) + size);

	if (!record)
		return -ENOMEM;
	*record = error;
	memcpy(record + 1, path, size);
	return bd_writer_add(&writer, record, (ssize_t)(sizeof(error) + size));
}

int bd_traversal_run(struct bd_traversal *traversal, int error)
{
	int result = error ? error : 1;

	while (result > 0)
		result = bd_traversal_step(traversal);
	return bd_traversal_end(traversal, result);
}
