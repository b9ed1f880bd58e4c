// SPDX-License-Identifier: MIT
/*
 * The read job as a stream: threads read ahead, and the caller pulls from their queue. With no
 * thread, the caller reads each file when it is wanted, so that none waits for a later one.
 */

#include <fcntl.h>
#include <stdlib.h>

#include "engine/engine.h"
#include "read.h"

#define MOST_TRIES 8

/* The paths of one batchdev_reader_add(), followed by their text. */
struct paths {
	struct bd_input input;
	const char *array[];
};

struct batchdev_reader {
	struct bd_engine engine;
	struct bd_job job;
	/* Our own descriptor, or -1 if relative paths have nowhere to start. */
	int dir_fd;
	size_t max_size;
	int error;
	/* From the input with the next file to the latest, and the index of that file. */
	struct bd_input *inputs, *last_input;
	size_t given;
	/* A thread has left the next file to the caller. */
	bool must_read;
	/* The latest file did not come by the queue, so the next may not either. */
	bool is_stalled;
	/* A file that did not come by the queue, and whether it has yet to be given. */
	char *data;
	ssize_t size;
	bool has_file;
};

/* The caller may change directory, or close dir_fd, while files are read. */
static long pin_directory(int dir_fd)
{
	if (dir_fd != AT_FDCWD)
		return bd_syscall3(SYS_fcntl, dir_fd, F_DUPFD_CLOEXEC, 0);

	const long fd = bd_syscall3(SYS_openat, AT_FDCWD, (long)".", O_PATH | O_CLOEXEC);

	if (fd != -EACCES)
		return fd;
	return bd_syscall3(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/cwd", O_PATH | O_CLOEXEC);
}

int batchdev_reader_new(struct batchdev_reader **reader, int dir_fd, size_t max_size)
{
	if (!reader)
		return -EINVAL;
	*reader = NULL;

	long fd = pin_directory(dir_fd);

	for (int tries = 1; fd == -EINTR && tries < MOST_TRIES; tries++)
		fd = pin_directory(dir_fd);
	/* As in a loop, a bad dir_fd fails only the relative paths. */
	if (fd < 0 && fd != -EBADF)
		return (int)fd;
	*reader = calloc(1, sizeof(**reader));
	if (!*reader) {
		bd_close((int)fd);
		return -ENOMEM;
	}
	(*reader)->dir_fd = fd < 0 ? -1 : (int)fd;
	(*reader)->max_size = max_size;
	return 0;
}

static bool has_threads(const struct batchdev_reader *reader)
{
	return reader->engine.group.threads;
}

static bool has_lost_threads(const struct batchdev_reader *reader)
{
	return has_threads(reader) && bd_queue_is_inherited(&reader->engine.queue);
}

static int end(struct batchdev_reader *reader, int error)
{
	if (reader->error)
		return reader->error;
	/* The latest options may be gone. */
	bd_executor_obey(&reader->engine.group.caller.executor, NULL);
	if (!has_lost_threads(reader))
		bd_group_end(&reader->engine.group, error);
	return reader->error = error;
}

static void drop_input(struct batchdev_reader *reader)
{
	struct bd_input *input = reader->inputs;

	reader->inputs = input->next;
	free(input);
}

void batchdev_reader_free(struct batchdev_reader *reader)
{
	if (!reader)
		return;
	end(reader, -ECANCELED);
	bd_queue_destroy(&reader->engine.queue);
	while (reader->inputs)
		drop_input(reader);
	bd_close(reader->dir_fd);
	free(reader->data);
	free(reader);
}

static struct bd_input *copy_paths(int dir_fd, const char *const *paths, size_t count)
{
	size_t size = sizeof(struct paths);

	for (size_t index = 0; index < count; index++)
		size += sizeof(*paths) + strlen(paths[index]) + 1;

	struct paths *copy = malloc(size);

	if (!copy)
		return NULL;
	copy->input = (struct bd_input){ .paths = BD_PATHS(dir_fd, copy->array) };

	char *text = (char *)(copy->array + count);

	for (size_t index = 0; index < count; index++) {
		copy->array[index] = text;
		text = stpcpy(text, paths[index]) + 1;
	}
	return &copy->input;
}

int batchdev_reader_add(struct batchdev_reader *reader, const char *const *paths, size_t count)
{
	if (!reader || !bd_paths_are_whole(&BD_PATHS(reader->dir_fd, paths), count))
		return -EINVAL;
	if (reader->error || has_lost_threads(reader))
		return end(reader, -ECHILD);
	if (!count)
		return 0;

	struct bd_input *last = reader->last_input;
	struct bd_input *input = copy_paths(reader->dir_fd, paths, count);

	if (!input)
		return -ENOMEM;
	input->first = last ? last->end : 0;
	input->end = input->first + count;
	if (has_threads(reader))
		bd_stream_add(&reader->engine, last, input);
	else
		*(last ? &last->next : &reader->inputs) = input;
	reader->last_input = input;
	return 0;
}

static void *reserve(void *context, size_t size)
{
	struct batchdev_reader *reader = context;

	free(reader->data);
	return reader->data = malloc(size ? size : 1);
}

static int keep(void *context, size_t index, const void *data, ssize_t size)
{
	struct batchdev_reader *reader = context;

	(void)index;
	if (size >= 0 && data != reader->data) {
		if (reserve(reader, size))
			memcpy(reader->data, data, size);
		else
			size = -ENOMEM;
	}
	reader->size = size;
	reader->has_file = true;
	return 0;
}

static int read_one(struct batchdev_reader *reader)
{
	const struct bd_input *input = reader->inputs;
	const struct bd_sink sink = { keep, reserve, reader };

	return bd_read_files(reader->dir_fd, input->paths.first + (reader->given - input->first), 1,
			     reader->max_size, &sink,
			     &reader->engine.group.caller.executor.options);
}

/* A file comes with the rest of its batch, unless that has not come by the end of one wait. */
static int await_file(struct batchdev_reader *reader)
{
	struct bd_engine *engine = &reader->engine;
	bool may_peek = reader->is_stalled;
	int error = 0;

	while (!error && !reader->has_file && !bd_queue_take(&engine->queue)) {
		ssize_t size;

		pthread_mutex_lock(&engine->group.lock);

		const bool has_due = bd_queue_has_due(&engine->queue);
		const void *data = may_peek && !has_due ? bd_stream_peek(engine, &size) : NULL;

		if (data) {
			keep(reader, 0, data, size);
			bd_queue_skip(&engine->queue);
		} else if (!has_due) {
			error = bd_group_wait(&engine->group.caller);
		}
		pthread_mutex_unlock(&engine->group.lock);
		may_peek = true;
	}
	reader->is_stalled = reader->has_file;
	pthread_mutex_lock(&engine->group.lock);
	bd_group_report(&engine->group);
	pthread_mutex_unlock(&engine->group.lock);
	return error;
}

static void start(struct batchdev_reader *reader, const struct batchdev_options *options)
{
	static const struct bd_sink pulled;
	struct batchdev_options own = options ? *options : (struct batchdev_options){ 0 };

	own.threads = own.threads ? own.threads : BATCHDEV_THREADS_AUTO;
	reader->job = bd_read_job(&reader->max_size, &pulled);
	bd_stream_start(&reader->engine, &reader->job, reader->inputs, &own);
}

int bd_reader_fill(struct batchdev_reader *reader, const struct batchdev_options *options)
{
	if (reader->error || has_lost_threads(reader))
		return end(reader, -ECHILD);
	if (options && !bd_options_are_valid(options))
		return end(reader, -EINVAL);
	if (!reader->inputs || reader->given == reader->last_input->end)
		return 0;
	if (reader->has_file)
		return 1;
	while (reader->given >= reader->inputs->end)
		drop_input(reader);
	if (!reader->job.sink)
		start(reader, options);
	bd_executor_obey(&reader->engine.group.caller.executor, options);

	const int error =
		has_threads(reader) && !reader->must_read ? await_file(reader) : read_one(reader);

	return error ? end(reader, error) : 1;
}

bool bd_reader_take(struct batchdev_reader *reader, const void **data, ssize_t *size)
{
	if (reader->has_file) {
		*data = reader->size < 0 ? NULL : reader->data;
		*size = reader->size;
		reader->has_file = reader->must_read = false;
	} else if (reader->must_read || !bd_queue_pull(&reader->engine.queue, data, size) ||
		   (reader->must_read = *size == BD_LEFT_TO_CALLER)) {
		return false;
	}
	reader->given++;
	return true;
}

int batchdev_reader_next(struct batchdev_reader *reader, const void **data, ssize_t *size,
			 const struct batchdev_options *options)
{
	if (!reader || !data || !size)
		return -EINVAL;

	int result = reader->error ? reader->error : 1;

	while (result > 0 && !bd_reader_take(reader, data, size))
		result = bd_reader_fill(reader, options);
	return result;
}
