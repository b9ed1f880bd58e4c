// SPDX-License-Identifier: MIT
/*
 * Rereading files. The kernel makes a pseudo-file anew at each read from offset 0, so
 * those are held open. One that fails, or is empty or long, is let go and from then on
 * read by its path like any other file: its process may have gone, or run a new program.
 */

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include "job.h"
#include "read.h"

#define MOST_HELD 4096
#define SLOT_SIZE 4096
#define SURVEY_CHUNK 64

struct held_file {
	size_t index;
	/* -1 once it has been let go. */
	int fd;
	int size;
};

struct batchdev_sampler {
	char **paths;
	size_t count;
	/* The process that opened the held files: a child's /proc/self is another. */
	pid_t owner;
	bool busy;
	/* In order of index, each with its slot. */
	struct held_file *held;
	size_t held_count;
	char (*slots)[SLOT_SIZE];
	/* Two reads for each held file. The second, into probe, must give 0. */
	struct batchdev_batch *batch;
	char probe;
	/* The paths of all the others, in order. */
	const char **loose;
	size_t loose_count;
};

static void let_go(struct held_file *file)
{
	if (file->fd >= 0)
		bd_job_close(file->fd);
	file->fd = -1;
}

static void let_all_go(struct batchdev_sampler *sampler)
{
	while (sampler->held_count)
		let_go(&sampler->held[--sampler->held_count]);
}

/* Build the batch and the list of loose paths, after a change in what is held. */
static void plan(struct batchdev_sampler *sampler)
{
	size_t place = 0;

	batchdev_clear(sampler->batch);
	sampler->loose_count = 0;
	for (size_t index = 0; index < sampler->count; index++) {
		const bool listed =
			place < sampler->held_count && sampler->held[place].index == index;
		const int fd = listed ? sampler->held[place].fd : -1;

		if (fd < 0) {
			sampler->loose[sampler->loose_count++] = sampler->paths[index];
		} else {
			struct batchdev_op again =
				BD_JOB_CALL(pread64, fd, (uintptr_t)&sampler->probe, 1, 1);

			again.references = 1U << 3;
			bd_job_add(sampler->batch,
				   BD_JOB_CALL(pread64, fd, (uintptr_t)sampler->slots[place],
					       SLOT_SIZE, 0));
			bd_job_add(sampler->batch, again);
		}
		place += listed;
	}
}

struct survey {
	struct batchdev_sampler *sampler;
	struct statfs file_systems[SURVEY_CHUNK];
};

enum {
	SURVEY_FULL = 1
};

/* By path, since merely opening a FIFO or a device has effects. */
static struct batchdev_op make_statfs(void *context, size_t index, size_t row)
{
	struct survey *survey = context;

	return BD_JOB_CALL(statfs, (uintptr_t)survey->sampler->paths[index],
			   (uintptr_t)&survey->file_systems[row]);
}

static bool can_be_held(const char *path, const struct statfs *file_system)
{
	/* These name another file after chdir(), or in another thread. */
	if (path[0] != '/' || strstr(path, "/thread-self/"))
		return false;
	return file_system->f_type == PROC_SUPER_MAGIC || file_system->f_type == SYSFS_MAGIC ||
	       file_system->f_type == CGROUP2_SUPER_MAGIC;
}

static int hold(void *context, size_t index, size_t row, int64_t result)
{
	struct survey *survey = context;
	struct batchdev_sampler *sampler = survey->sampler;
	const char *path = sampler->paths[index];

	if (result < 0 || !can_be_held(path, &survey->file_systems[row]))
		return 0;

	struct held_file file = { .index = index, .fd = open(path, O_RDONLY | O_CLOEXEC) };

	if (file.fd < 0)
		return 0;
	if (!bd_spare_keep(file.fd))
		return SURVEY_FULL;
	sampler->held[sampler->held_count++] = file;
	return sampler->held_count == MOST_HELD ? SURVEY_FULL : 0;
}

static int hold_files(struct batchdev_sampler *sampler, const struct batchdev_options *options)
{
	struct survey survey = { .sampler = sampler };

	let_all_go(sampler);

	const int error =
		bd_job_each(&survey, sampler->count, SURVEY_CHUNK, make_statfs, hold, options);

	if (error < 0)
		return error;
	plan(sampler);
	sampler->owner = getpid();
	return 0;
}

/* One allocation: the pointers, and then the strings. */
static char **copy_paths(const char *const *paths, size_t count)
{
	size_t size = (count + 1) * sizeof(char *);

	for (size_t i = 0; i < count; i++)
		size += strlen(paths[i]) + 1;

	char **copy = malloc(size);

	if (!copy)
		return NULL;
	copy[0] = (char *)(copy + count + 1);
	for (size_t i = 0; i < count; i++)
		copy[i + 1] = stpcpy(copy[i], paths[i]) + 1;
	return copy;
}

int batchdev_sampler_new(struct batchdev_sampler **sampler, const char *const *paths, size_t count,
			 const struct batchdev_options *options)
{
	if (!sampler || !bd_job_has_paths(paths, count))
		return -EINVAL;

	const size_t most_held = count ? bd_job_min(count, MOST_HELD) : 1;
	struct batchdev_sampler *made = calloc(1, sizeof(*made));
	int error = -ENOMEM;

	*sampler = NULL;
	if (!made)
		return error;
	made->paths = copy_paths(paths, count);
	made->count = count;
	made->held = malloc(most_held * sizeof(*made->held));
	made->slots = malloc(most_held * SLOT_SIZE);
	made->batch = bd_job_new_batch(2 * most_held);
	made->loose = malloc((count + 1) * sizeof(*made->loose));
	if (made->paths && made->held && made->slots && made->batch && made->loose)
		error = hold_files(made, options);
	if (error)
		batchdev_sampler_free(made);
	else
		*sampler = made;
	return error;
}

void batchdev_sampler_free(struct batchdev_sampler *sampler)
{
	if (!sampler)
		return;
	let_all_go(sampler);
	batchdev_free(sampler->batch);
	free(sampler->loose);
	free(sampler->slots);
	free(sampler->held);
	free(sampler->paths);
	free(sampler);
}

static int read_held(struct batchdev_sampler *sampler, const struct batchdev_options *options)
{
	const int error = sampler->batch->count ? bd_job_run(sampler->batch, options) : 0;
	const struct batchdev_result *reads = sampler->batch->results;
	bool changed = false;

	if (error)
		return error;
	for (size_t place = 0; place < sampler->held_count; place++) {
		struct held_file *file = &sampler->held[place];

		if (file->fd < 0)
			continue;
		file->size = (int)reads[0].value;
		if (reads[0].value <= 0 || reads[1].value != 0) {
			let_go(file);
			changed = true;
		}
		reads += 2;
	}
	if (changed)
		plan(sampler);
	return 0;
}

/* Puts the held files, which have been read, in their places among the loose ones. */
struct merge {
	const struct batchdev_sampler *sampler;
	const struct bd_sink *sink;
	size_t index;
	size_t place;
};

/* Deliver the held files that come before the next loose one. */
static int deliver_held(struct merge *merge)
{
	const struct batchdev_sampler *sampler = merge->sampler;
	int error = 0;

	for (; !error && merge->place < sampler->held_count; merge->place++) {
		const struct held_file *file = &sampler->held[merge->place];

		if (file->fd < 0)
			continue;
		if (file->index != merge->index)
			break;
		error = merge->sink->receive(merge->sink->context, merge->index++,
					     sampler->slots[merge->place], file->size);
	}
	return error;
}

static int deliver_loose(void *context, size_t loose_index, const void *data, ssize_t size)
{
	struct merge *merge = context;
	const int error = merge->sink->receive(merge->sink->context, merge->index++, data, size);

	(void)loose_index;
	return error ? error : deliver_held(merge);
}

static void *lend_loose(void *context, size_t size)
{
	const struct bd_sink *sink = ((struct merge *)context)->sink;

	return sink->lend ? sink->lend(sink->context, size) : NULL;
}

int bd_sampler_sample(struct batchdev_sampler *sampler, const struct bd_sink *sink,
		      const struct batchdev_options *options)
{
	struct merge merge = { .sampler = sampler, .sink = sink };
	const struct bd_sink loose_sink = { deliver_loose, lend_loose, &merge };

	if (sampler->busy)
		return -EBUSY;
	sampler->busy = true;

	int error = sampler->owner == getpid() ? 0 : hold_files(sampler, options);

	if (!error)
		error = read_held(sampler, options);
	if (!error)
		error = deliver_held(&merge);
	if (!error)
		error = bd_read_files(AT_FDCWD, sampler->loose, sampler->loose_count,
				      BATCHDEV_ANY_SIZE, &loose_sink, options);
	sampler->busy = false;
	return error;
}

int batchdev_sampler_sample(struct batchdev_sampler *sampler, batchdev_receiver *receive,
			    void *context, const struct batchdev_options *options)
{
	const struct bd_sink sink = { .receive = receive, .context = context };

	return sampler && receive ? bd_sampler_sample(sampler, &sink, options) : -EINVAL;
}
