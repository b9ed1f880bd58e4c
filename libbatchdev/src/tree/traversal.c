// SPDX-License-Identifier: MIT

#include "traversal.h"

#include "order.h"
#include "task.h"

int bd_traversal_step(struct bd_tree *tree)
{
	if (!tree->base)
		return bd_task_take(tree);

	const int result = bd_tree_next(tree);
	int error = result > 0 ? tree->job->visit(tree) : result ? result : bd_task_finish(tree);

	if (!error && result)
		bd_task_offer(tree);
	if (!error)
		error = bd_progress_stops(tree->executor->options.progress)
				? -ECANCELED
				: bd_group_attend(tree->worker);
	return error ? error : 1;
}

static int work(struct bd_worker *worker)
{
	struct bd_tree tree;
	/* A worker that lacks memory leaves the work to the others. */
	int result = !bd_tree_init(&tree, worker->group->context, worker);

	while (result > 0)
		result = bd_traversal_step(&tree);
	bd_tree_destroy(&tree);
	return result;
}

struct bd_directory *bd_traversal_enter_top(struct bd_traversal *traversal)
{
	struct bd_directory *top = bd_directory_add_child(traversal->root, traversal->options.top);

	if (top)
		top->follows = true;
	return top;
}

int bd_traversal_init(struct bd_traversal *traversal, const struct bd_tree_job *job,
		      const struct bd_tree_options *options)
{
	*traversal = (struct bd_traversal){ .job = *job,
					    .options = *options,
					    .origin.fd = options->dir_fd,
					    .group = { .work = work, .context = traversal },
					    .busy = 1 };

	int error = options->top
			    ? bd_filter_init(&traversal->filter, options->filter, job->is_search)
			    : -EINVAL;

	/* Nobody means to remove all that git would keep. */
	if (!error && job->unlinks && traversal->filter.environment)
		error = -EINVAL;
	if (!error && job->is_pulled)
		error = bd_origin_pin(&traversal->origin, options->top);
	if (error)
		return error;
	traversal->root = bd_directory_new(NULL, "");
	if (!traversal->root)
		return -ENOMEM;
	traversal->root->fd = traversal->origin.fd;
	return job->start || bd_traversal_enter_top(traversal) ? 0 : -ENOMEM;
}

int bd_traversal_resume(struct bd_traversal *traversal, const struct batchdev_options *run)
{
	struct bd_thread_group *group = &traversal->group;
	struct bd_tree *tree = &traversal->tree;

	/* A child of fork has none of the workers, and shares each offset with its parent. */
	if (traversal->is_over ||
	    (bd_queue_is_inherited(&traversal->queue) && !traversal->job.is_ordered))
		return -ECHILD;
	if (tree->job) {
		bd_executor_obey(tree->executor, run);
		return 0;
	}
	bd_group_init(group, run, BATCHDEV_THREADS_AUTO, BATCHDEV_WALK_MAX_FDS);
	bd_queue_init(&traversal->queue, group, traversal->job.is_pulled ? NULL : bd_tree_answer,
		      NULL);

	const int error = bd_tree_init(tree, traversal, &group->caller);

	tree->threads = run && run->threads ? run->threads : BATCHDEV_THREADS_AUTO;
	tree->base = tree->current = bd_directory_ref(traversal->root);
	bd_tree_set_active(tree, true);
	return error || !tree->job->start ? error : tree->job->start(tree);
}

int bd_traversal_end(struct bd_traversal *traversal, int error)
{
	if (traversal->is_over)
		return traversal->result;
	/* A child of fork has no workers, and they may have left their tasks half changed. */
	if (!bd_queue_is_inherited(&traversal->queue)) {
		error = bd_group_end(&traversal->group, error);
		bd_task_drop_all(traversal);
	}
	bd_queue_destroy(&traversal->queue);
	bd_tree_destroy(&traversal->tree);
	bd_directory_drop(traversal->root);
	bd_origin_destroy(&traversal->origin);
	bd_filter_destroy(&traversal->filter);
	if (!error && !traversal->options.only_tells)
		error = traversal->first_failure;
	traversal->is_over = true;
	return traversal->result = traversal->handler_result ? traversal->handler_result : error;
}

int bd_traverse(const struct bd_tree_job *job, const struct bd_tree_options *options)
{
	struct bd_traversal traversal;
	int result = bd_traversal_init(&traversal, job, options);

	if (!result)
		result = bd_traversal_resume(&traversal, options->run);
	if (!result) {
		while ((result = bd_traversal_step(&traversal.tree)) > 0)
			continue;
	}
	return bd_traversal_end(&traversal, result);
}
