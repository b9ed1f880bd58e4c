// SPDX-License-Identifier: MIT
/*
 * monitor [-d SECONDS] [-n ROUNDS] [PID...]
 *
 * Show the busiest of these processes, or of all that exist at the start. A
 * sampler opens their stat files once, and each round rereads them in one batch.
 */

#include <batchdev.h>
#include <err.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define USAGE "usage: monitor [-d SECONDS] [-n ROUNDS] [PID...]"
#define ROWS 15

struct process {
	bool alive;
	long pid, pages;
	unsigned long ticks, earlier_ticks;
	char name[64];
};

static int parse_stat(void *context, size_t index, const void *data, ssize_t size)
{
	struct process *process = (struct process *)context + index;
	unsigned long user, system;
	char line[1024];

	process->alive = false;
	if (size < 0)
		return 0;
	snprintf(line, sizeof(line), "%.*s", (int)size, (const char *)data);

	/* The name may hold anything, even brackets. */
	const char *open = strchr(line, '('), *close = strrchr(line, ')');

	if (!open || !close ||
	    sscanf(close + 1,
		   "%*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu %lu"
		   "%*s %*s %*s %*s %*s %*s %*s %*s %ld",
		   &user, &system, &process->pages) != 3)
		return 0;
	process->alive = true;
	process->pid = strtol(line, NULL, 10);
	process->earlier_ticks = process->ticks;
	process->ticks = user + system;
	snprintf(process->name, sizeof(process->name), "%.*s", (int)(close - open - 1), open + 1);
	return 0;
}

/* A reused process ID starts its count again. */
static long ticks_used(const struct process *process)
{
	return process->ticks > process->earlier_ticks ? process->ticks - process->earlier_ticks
						       : 0;
}

static int busiest_first(const void *a, const void *b)
{
	const long difference = ticks_used(b) - ticks_used(a);

	return (difference > 0) - (difference < 0);
}

static void print_busiest(const struct process *processes, size_t count, double seconds)
{
	struct process *alive = calloc(count, sizeof(*alive));
	size_t rows = 0;

	if (!alive)
		errx(1, "out of memory");
	for (size_t i = 0; i < count; i++) {
		if (processes[i].alive)
			alive[rows++] = processes[i];
	}
	qsort(alive, rows, sizeof(*alive), busiest_first);
	printf("%8s %6s %10s  %s\n", "PID", "%CPU", "RSS KiB", "NAME");
	for (size_t i = 0; i < rows && i < ROWS; i++)
		printf("%8ld %6.1f %10ld  %s\n", alive[i].pid,
		       100.0 * ticks_used(&alive[i]) / sysconf(_SC_CLK_TCK) / seconds,
		       alive[i].pages * (sysconf(_SC_PAGESIZE) / 1024), alive[i].name);
	fflush(stdout);
	free(alive);
}

/* Returns the time of the sample. */
static double sample(struct batchdev_sampler *sampler, struct process *processes)
{
	const int error = batchdev_sampler_sample(sampler, parse_stat, processes, NULL);
	struct timespec now;

	if (error)
		errx(1, "can't sample: %s", strerror(-error));
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void find_stat_files(char **pids, glob_t *files)
{
	char *everyone[] = { "[0-9]*", NULL }, pattern[64];
	int flags = 0;

	for (char **pid = *pids ? pids : everyone; *pid; pid++, flags = GLOB_APPEND) {
		snprintf(pattern, sizeof(pattern), "/proc/%s/stat", *pid);
		if (glob(pattern, flags, NULL, files))
			errx(1, "no such process: %s", *pid);
	}
}

int main(int argc, char **argv)
{
	struct batchdev_sampler *sampler;
	double delay = 1;
	long rounds = -1;
	glob_t files = { 0 };

	for (int option; (option = getopt(argc, argv, "d:n:")) != -1;) {
		char *end = NULL;

		if (option == 'd')
			delay = strtod(optarg, &end);
		else if (option == 'n')
			rounds = strtol(optarg, &end, 10);
		if (!end || *end || !(delay > 0))
			errx(2, USAGE);
	}
	find_stat_files(argv + optind, &files);

	const struct timespec pause = { delay, (delay - (time_t)delay) * 1e9 };
	struct process *processes = calloc(files.gl_pathc, sizeof(*processes));
	const int error = batchdev_sampler_new(&sampler, (const char *const *)files.gl_pathv,
					       files.gl_pathc, NULL);

	if (error || !processes)
		errx(1, "can't start: %s", error ? strerror(-error) : "out of memory");
	for (double then = sample(sampler, processes); rounds--;) {
		nanosleep(&pause, NULL);

		const double now = sample(sampler, processes);

		print_busiest(processes, files.gl_pathc, now - then);
		then = now;
	}
	batchdev_sampler_free(sampler);
	free(processes);
	globfree(&files);
	return 0;
}
