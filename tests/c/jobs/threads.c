// SPDX-License-Identifier: MIT
/* The jobs on lists with several threads. The host also runs this under ThreadSanitizer. */

#include <dirent.h>
#include <sys/fsuid.h>
#include <sys/time.h>

#include "jobs.h"
#include "support/fdinfo.h"
#include "support/file_events.h"
#include "support/filter.h"
#include "trees/trees.h"

#define FILES 96
#define DIRECTORIES 8
#define FIFOS 4
/* More than is copied from one thread to another. */
#define LARGE ((2 << 20) + 5)

#ifdef __SANITIZE_THREAD__
/* One in each forked child, and one that starts with the first of ours. */
#define SANITIZERS_THREADS 2
#else
#define SANITIZERS_THREADS 0
#endif

static const uint64_t thread_counts[] = { 1, 2, 7, BATCHDEV_THREADS_AUTO };
static pid_t caller;

static int keep_in_caller(void *context, size_t index, const void *data, ssize_t size)
{
	CHECK_EQ(gettid(), caller);
	return keep(context, index, data, size);
}

static int read_with(size_t count, const struct batchdev_options *options)
{
	caller = gettid();
	received.count = 0;
	return batchdev_read_many(AT_FDCWD, paths, count, BATCHDEV_ANY_SIZE, keep_in_caller,
				  &received, options);
}

static int count_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = -2;

	CHECK(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

/* Neighbours share a directory, and each directory comes up twice. */
static void plan_spread(void)
{
	static char names[FILES][16];

	for (size_t i = 0; i < FILES; i++) {
		snprintf(names[i], sizeof(names[i]), "%zu",
			 i * 2 * DIRECTORIES / FILES % DIRECTORIES);
		mkdir(names[i], 0777);
		snprintf(names[i] + 1, sizeof(names[i]) - 1, "/%zu", i);
		files[i] = (struct batchdev_file){ paths[i] = names[i], pattern(2 * FILES) + i, i };
	}
}

static void check_all_list_jobs(const struct batchdev_options *options, unsigned int flags)
{
	static struct batchdev_stat stats[FILES];

	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, FILES, 0666, flags, errors, options), 0);
	check_errors(FILES, 0);
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, FILES, 0, stats, options), 0);
	CHECK_EQ(read_with(FILES, options), 0);
	CHECK_EQ(received.count, FILES);
	for (size_t i = 0; i < FILES; i++) {
		check_on_disk(&files[i]);
		check_received(i);
		CHECK_EQ(stats[i].status.st_size, files[i].size);
	}
	CHECK_EQ(batchdev_unlink_many(AT_FDCWD, paths, FILES, errors, options), 0);
	check_errors(FILES, 0);
	CHECK_EQ(read_with(FILES, options), 0);
	for (size_t i = 0; i < FILES; i++)
		CHECK_EQ(received.sizes[i], -ENOENT);
}

CASE(same_results_in_the_same_order, ON_BACKENDS)
{
	const int descriptors = open_descriptors();

	plan_spread();
	pattern(LARGE + FILES);
	files[3].size = files[40].size = files[41].size = LARGE;
	files[20].size = files[FILES - 1].size = 300000;
	for (size_t i = 0; i < COUNT_OF(thread_counts); i++)
		check_all_list_jobs(&(struct batchdev_options){ .threads = thread_counts[i] },
				    3 - i);
	CHECK_EQ(open_descriptors(), descriptors);
}

CASE(links_come_in_order, ON_BACKENDS)
{
	plan_spread();
	caller = gettid();
	for (size_t i = 0; i < FILES; i++)
		MUST(symlink(paths[i], paths[i]));
	for (size_t run = 0; run < COUNT_OF(thread_counts); run++) {
		const struct batchdev_options options = { .threads = thread_counts[run] };

		received.count = 0;
		CHECK_EQ(batchdev_readlink_many(AT_FDCWD, paths, FILES, keep_in_caller, &received,
						&options),
			 0);
		CHECK_EQ(received.count, FILES);
		for (size_t i = 0; i < FILES; i++)
			CHECK_STREQ(received.data[i], paths[i]);
	}
}

CASE(path_listed_twice_keeps_its_order, ON_BACKENDS)
{
	const struct batchdev_options options = { .threads = 7 };
	const size_t half = FILES / 2;

	plan_spread();
	pattern(LARGE + FILES);
	/* The first write of a path is slow, so the second would overtake it. */
	files[0].size = LARGE;
	for (size_t i = 0; i < half; i++)
		files[half + i].path = paths[half + i] = paths[i];
	for (unsigned int flags = 0; flags <= BATCHDEV_WRITE_ATOMIC; flags++) {
		CHECK_EQ(batchdev_write_many(AT_FDCWD, files, FILES, 0666, flags, errors, &options),
			 0);
		check_errors(FILES, 0);
		for (size_t i = half; i < FILES; i++)
			check_on_disk(&files[i]);
		CHECK_EQ(batchdev_unlink_many(AT_FDCWD, paths, FILES, errors, &options), 0);
		for (size_t i = 0; i < FILES; i++)
			CHECK_EQ(errors[i], i < half ? 0 : -ENOENT);
	}
}

static void make_fifos(void)
{
	plan_files(FIFOS);
	for (size_t i = 0; i < FIFOS; i++)
		MUST(mkfifo(paths[i], 0666));
}

static void feed_backwards(void)
{
	for (size_t i = FIFOS; i--;)
		put(&files[i]);
}

/* With fewer threads than FIFOs, the last would never be opened. */
CASE(threads_start_and_end_with_the_job, ON_BACKENDS)
{
	make_fifos();

	const pid_t feeder = SPAWN(feed_backwards());

	alarm(PATIENCE_MS / 1000);
	CHECK_EQ(read_with(FIFOS, &(struct batchdev_options){ .threads = FIFOS }), 0);
	for (size_t i = 0; i < FIFOS; i++)
		check_received(i);
	expect_success(feeder);
	AWAIT(count_entries("/proc/self/task") <= 1 + SANITIZERS_THREADS);
}

/* The first file and a later one are FIFOs, fed backwards, so threads must share the job. */
static void read_with_fifos(size_t count, size_t later, void (*confine)(void))
{
	MUST(mkfifo(paths[0], 0644));
	MUST(mkfifo(paths[later], 0644));

	const pid_t feeder = SPAWN(put(&files[later]); put(&files[0]));

	open_descriptors();
	if (confine)
		confine();
	alarm(PATIENCE_MS / 1000);
	CHECK_EQ(read_with(count, &(struct batchdev_options){ .threads = 3 }), 0);
	expect_success(feeder);
}

CASE(device_is_not_in_the_way_under_a_low_limit, ON_BACKENDS)
{
	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	plan_files(2);
	read_with_fifos(2, 1, NULL);
	check_received(1);
}

static void act_as_nobody(void)
{
	setfsuid(NOBODY);
}

CASE(threads_have_the_callers_user, ON_BACKENDS_IN_GUEST)
{
	plan_spread();
	for (size_t i = 1; i < FILES - 1; i++)
		MUST(mknod(paths[i], S_IFREG | (i % 2 ? 0600 : 0644), 0));
	read_with_fifos(FILES, FILES - 1, act_as_nobody);
	for (size_t i = 1; i < FILES - 1; i++)
		CHECK_EQ(received.sizes[i], i % 2 ? -EACCES : 0);
}

static void refuse_reads(void)
{
	filter_call(SYS_read, SECCOMP_RET_ERRNO | EDOM);
}

CASE(threads_have_the_callers_filter, ON_BACKENDS)
{
	plan_spread();
	files[FILES - 1].size = 0;
	for (size_t i = 1; i < FILES - 1; i++)
		put(&files[i]);
	read_with_fifos(FILES, FILES - 1, refuse_reads);
	for (size_t i = 0; i < FILES; i++)
		CHECK_EQ(received.sizes[i], -EDOM);
}

static void filter_new_threads(unsigned int action)
{
	filter_call(SYS_clone, action);
	filter_call(SYS_clone3, action);
}

CASE(filter_that_refuses_threads_is_no_failure, ON_BACKENDS)
{
	plan_spread();
	filter_new_threads(SECCOMP_RET_ERRNO | EPERM);
	check_all_list_jobs(&(struct batchdev_options){ .threads = 7 }, 0);
}

CASE(limit_on_processes_is_no_failure, ON_BACKENDS_IN_GUEST)
{
	open_descriptors();
	MUST(chmod(".", 0777));
	become_nobody();
	plan_spread();
	for (rlim_t most = 2; most; most--) {
		MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){ most, most }));
		check_all_list_jobs(&(struct batchdev_options){ .threads = 7 }, 0);
	}
}

CASE(small_automatic_job_starts_no_thread, ON_BACKENDS)
{
	const struct batchdev_options options = { .threads = BATCHDEV_THREADS_AUTO };

	plan_spread();
	filter_new_threads(SECCOMP_RET_KILL_PROCESS);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 10, 0666, 0, errors, &options), 0);
	CHECK_EQ(read_with(10, &options), 0);
	check_received(9);
	check_all_list_jobs(NULL, 0);
}

CASE(few_descriptors_mean_fewer_threads, ON_BACKENDS)
{
	const int spares[] = { 1, 2, 4, 7, 12 };

	plan_spread();
	for (size_t i = 0; i < COUNT_OF(spares); i++) {
		limit_descriptors(spares[i]);
		check_all_list_jobs(&(struct batchdev_options){ .threads = 7 }, i % 4);
	}
}

static volatile sig_atomic_t interrupt;

static void on_alarm(int signal)
{
	interrupt = signal;
}

/* It repeats, as a signal that comes just before a call blocks is not seen. */
static void set_timer(long microseconds)
{
	const struct timeval period = { microseconds / 1000000, microseconds % 1000000 };

	handle_signal(SIGALRM, on_alarm, 0);
	MUST(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, microseconds ? 50000 : 0 }, period },
		       NULL));
}

CASE(interrupt_ends_threads_that_are_blocked, ON_BACKENDS)
{
	const struct batchdev_options options = { .threads = FIFOS, .interrupt = &interrupt };
	const int descriptors = open_descriptors();

	make_fifos();

	/* This one blocks in read, and the others in open. */
	const int held = MUST(open(paths[2], O_RDWR));

	/* The second time, the caller's own item is done and it only waits. */
	for (int round = 0; round < 2; round++) {
		interrupt = 0;
		set_timer(200000);
		CHECK_EQ(read_with(FIFOS, &options), -ECANCELED);
		set_timer(0);
		CHECK_EQ(open_descriptors(), descriptors + 1);
		AWAIT(count_entries("/proc/self/task") <= 1 + SANITIZERS_THREADS);
		paths[0] = "/dev/null";
	}
	close(held);
}

CASE(abandoned_write_leaves_whole_files_and_nothing_else, ON_BACKENDS)
{
	const struct batchdev_options options = { .threads = 4, .interrupt = &event_reached };
	int error = -ECANCELED, rounds = 0;

	plan_spread();
	watch_tree(".");

	const int descriptors = open_descriptors();

	for (int events = 1; error; events += 1 + events / 2, rounds++) {
		interrupt_after_events(events);
		error = batchdev_write_many(AT_FDCWD, files, FILES, 0666, BATCHDEV_WRITE_ATOMIC,
					    errors, &options);
		for (size_t i = 0; i < FILES; i++) {
			if (errors[i]) {
				CHECK(error == -ECANCELED && errors[i] == -ECANCELED);
				continue;
			}
			check_on_disk(&files[i]);
			MUST(unlink(paths[i]));
		}
		for (char name[] = "0"; *name < '0' + DIRECTORIES; ++*name)
			CHECK_EQ(count_entries(name), 0);
		CHECK_EQ(open_descriptors(), descriptors);
	}
	CHECK_GE(rounds, 2);
}

static int refuse_fifth(void *context, size_t index, const void *data, ssize_t size)
{
	return index == 5 ? 42 : keep_in_caller(context, index, data, size);
}

CASE(receiver_ends_every_thread, ON_BACKENDS)
{
	const int descriptors = open_descriptors();

	plan_spread();
	caller = gettid();
	for (size_t i = 0; i < FILES - 1; i++)
		put(&files[i]);
	MUST(truncate(paths[30], LARGE));
	CHECK_EQ(batchdev_read_many(AT_FDCWD, paths, FILES, BATCHDEV_ANY_SIZE, refuse_fifth,
				    &received, &(struct batchdev_options){ .threads = 7 }),
		 42);
	CHECK_EQ(received.count, 5);
	CHECK_EQ(open_descriptors(), descriptors);
}

CASE(threads_share_the_one_device, ON_PATHS)
{
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { .threads = 7, .report = &report };

	plan_spread();
	/* The device is not open yet, so the threads race to open it. */
	check_all_list_jobs(&options, 0);

	const struct fdinfo counters = fdinfo_of_library();

	CHECK_EQ(report.backend, case_backend);
	CHECK_EQ(counters.calls, report.calls);
	CHECK_EQ(counters.handbacks + counters.declines, 0);
	close(fdinfo_find_device());
	CHECK_EQ(fdinfo_find_device(), -1);
}

CASE(threads_take_short_paths, ON_PATHS)
{
	static struct batchdev_stat stats[MOST_FILES];
	const struct batchdev_options options = { .threads = 3 };
	/* Early, as threads run only so far ahead of a caller that is blocked. */
	const size_t fifo = 200;

	plan_files(MOST_FILES);
	for (size_t i = 1; i < MOST_FILES; i++) {
		if (i != fifo)
			put(&files[i]);
	}
	read_with_fifos(MOST_FILES, fifo, NULL);
	CHECK_EQ(batchdev_stat_many(AT_FDCWD, paths, MOST_FILES, 0, stats, &options), 0);
	for (size_t i = 0; i < MOST_FILES; i++) {
		check_received(i);
		CHECK_EQ(stats[i].status.st_size, i == fifo ? 0 : files[i].size);
	}

	/* The last stretches are too short to be named from their directory. */
	const struct fdinfo counters = fdinfo_of_library();

	CHECK_GE(counters.short_reads, MOST_FILES * 3 / 4);
	CHECK_GE(counters.short_stats, MOST_FILES * 3 / 4);
}
