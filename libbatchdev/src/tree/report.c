// SPDX-License-Identifier: MIT

#include "report.h"

#include <stdlib.h>

struct request {
	int (*function)(void *argument);
	void *argument;
	int *result;
};

struct failure {
	struct bd_traversal *traversal;
	char *path;
	int error, detail;
};

int bd_tree_answer(void *context, size_t index, const void *data, ssize_t size)
{
	const struct request *request = data;

	(void)context;
	(void)index;
	(void)size;
	return *request->result = request->function(request->argument);
}

int bd_tree_ask_caller(struct bd_tree *tree, int (*function)(void *argument), void *argument)
{
	if (bd_worker_is_caller(tree->worker))
		return function(argument);

	struct bd_queue *queue = &tree->traversal->queue;
	struct bd_writer writer = { queue, tree->worker, .index = BD_ANY_ORDER };
	int result = 0;

	bd_writer_add(&writer, &(struct request){ function, argument, &result },
		      sizeof(struct request));
	pthread_mutex_lock(&queue->group->lock);

	const size_t queued = queue->unordered;

	pthread_mutex_unlock(&queue->group->lock);
	return bd_writer_await_turn(&writer, queued) ? writer.error : result;
}

static void keep_first(struct bd_traversal *traversal, int error)
{
	__atomic_compare_exchange_n(&traversal->first_failure, &(int){ 0 }, error, false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static int call_handler(void *argument)
{
	const struct failure *failure = argument;
	struct bd_traversal *traversal = failure->traversal;
	const struct bd_tree_options *options = &traversal->options;

	keep_first(traversal, failure->error);
	if (options->detail)
		*options->detail = failure->detail;
	traversal->handler_result =
		options->on_failure(options->context, failure->path, failure->error);
	return traversal->handler_result ? -ECANCELED : 0;
}

int bd_tree_report(struct bd_tree *tree, const struct bd_directory *directory, const char *name,
		   int error, int detail)
{
	if (!tree->traversal->options.on_failure) {
		keep_first(tree->traversal, error);
		return 0;
	}

	char *path = !name && error == directory->error ? bd_directory_failed_path(directory)
							: bd_directory_path(directory, name);
	struct failure failure = { tree->traversal, path, error, detail };
	const int result =
		failure.path ? bd_tree_ask_caller(tree, call_handler, &failure) : -ENOMEM;

	free(failure.path);
	return result;
}
