// SPDX-License-Identifier: MIT
/* The jobs under signals, without permission, short of descriptors, and on awkward files. */

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "jobs.h"
#include "support/file_events.h"

#define NOBODY 65534

static volatile sig_atomic_t alarmed;

static void on_alarm(int number)
{
	(void)number;
	alarmed = 1;
}

/* With no SA_RESTART. */
static void set_alarm(long first_us, long interval_us)
{
	const struct itimerval timer = { { 0, interval_us }, { 0, first_us } };

	MUST(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL));
	alarmed = 0;
	MUST(setitimer(ITIMER_REAL, &timer, NULL));
}

CASE(maps_with_5000_mappings_is_read_whole, ON_BACKENDS)
{
	const int fd = MUST(memfd_create("marker", 0));
	int found = 0;

	for (int i = 0; i < 5000; i++)
		MUST(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));
	paths[0] = "/proc/self/maps";
	CHECK_EQ(read_files(1, NULL), 0);

	const char *at = received.data[0], *end = at + received.sizes[0];

	for (; (at = memmem(at, end - at, ":marker", 7)); at++)
		found++;
	CHECK_EQ(found, 5000);
}

/* The other end of each FIFO in turn, slowly: first drain them all, then feed them. */
static void serve_fifos(size_t count)
{
	static char piece[30000];

	for (size_t i = 0; i < 2 * count; i++) {
		const struct batchdev_file *file = &files[i % count];
		const char *data = file->data;
		const int fd = MUST(open(file->path, i < count ? O_RDONLY : O_WRONLY));

		for (size_t done = 0, size; done < file->size; done += size) {
			size = file->size - done < sizeof(piece) ? file->size - done
								 : sizeof(piece);
			usleep(3000);
			size = MUST(i < count ? read(fd, piece, size)
					      : write(fd, data + done, size));
			CHECK(size && (i >= count || !memcmp(piece, data + done, size)));
		}
		CHECK(i >= count || read(fd, piece, 1) == 0);
		close(fd);
	}
	_exit(0);
}

CASE(storm_of_signals_repeats_and_loses_nothing, ON_BACKENDS)
{
	int status;

	plan_files(3);
	pattern(200010);
	for (size_t i = 0; i < 3; i++) {
		files[i].size = 200000;
		MUST(mkfifo(paths[i], 0666));
	}
	if (!MUST(fork()))
		serve_fifos(3);
	set_alarm(1000, 1000);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 3, 0666, 0, errors, NULL), 0);
	CHECK_EQ(read_files(3, NULL), 0);
	CHECK(alarmed);
	set_alarm(0, 0);
	for (size_t i = 0; i < 3; i++) {
		CHECK_EQ(errors[i], 0);
		check_received(i);
	}
	MUST(wait(&status));
	CHECK_EQ(status, 0);
}

CASE(abandoned_write_leaves_whole_files_and_nothing_else, ON_BACKENDS)
{
	const struct batchdev_options options = { .interrupt = &event_reached };
	int error = -ECANCELED, stops_midway = 0;

	plan_files(20);
	watch_tree("d");

	const int descriptors = open_descriptors();

	for (int events = 1; error; events += 1 + events / 8) {
		interrupt_after_events(events);
		error = batchdev_write_many(AT_FDCWD, files, 20, 0666, BATCHDEV_WRITE_ATOMIC,
					    errors, &options);
		CHECK(!error || error == -ECANCELED);
		stops_midway += !errors[0] && errors[19];
		for (size_t i = 0; i < 20; i++) {
			if (errors[i]) {
				CHECK(error && errors[i] == -ECANCELED);
				continue;
			}
			check_on_disk(&files[i]);
			MUST(unlink(paths[i]));
		}
		MUST(rmdir("d"));
		MUST(mkdir("d", 0777));
		watch_tree("d");
		CHECK_EQ(open_descriptors(), descriptors);
	}
	CHECK_GE(stops_midway, 10);
}

CASE(abandoned_read_leaves_no_descriptor, ON_BACKENDS)
{
	const struct batchdev_options options = { .interrupt = &event_reached };
	int error = -ECANCELED, rounds = 0;

	plan_files(20);
	files[17] = (struct batchdev_file){ paths[17], pattern(100000), 100000 };
	for (size_t i = 0; i < 20; i++)
		put(&files[i]);
	watch_tree("d");

	const int descriptors = open_descriptors();

	while (error) {
		interrupt_after_events(++rounds);
		error = read_files(20, &options);
		CHECK(error ? error == -ECANCELED : received.count == 20);
		for (size_t i = 0; i < received.count; i++)
			check_received(i);
		CHECK_EQ(open_descriptors(), descriptors);
	}
	/* Each file is opened and closed. */
	CHECK_GE(rounds, 2 * 20);
}

static int stop_at_second(void *calls, bool signalled)
{
	(void)signalled;
	return ++*(int *)calls >= 2;
}

static int stop_once_truncated(void *context, bool signalled)
{
	struct stat status;

	(void)context;
	(void)signalled;
	return !stat(paths[0], &status) && status.st_size != 3;
}

CASE(abandoned_write_finishes_the_file_that_it_truncated, ON_BACKENDS)
{
	const struct batchdev_options options = { .check = stop_once_truncated };

	plan_files(2);
	put(&(struct batchdev_file){ paths[0], "old", 3 });
	files[0] = (struct batchdev_file){ paths[0], pattern(PATTERN_SIZE), PATTERN_SIZE };
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 2, 0666, 0, errors, &options), -ECANCELED);
	CHECK(errors[0] == 0 && errors[1] == -ECANCELED);
	check_on_disk(&files[0]);
}

CASE(abandoned_unlink_says_how_far_it_came, ON_BACKENDS)
{
	int calls = 0;
	const struct batchdev_options options = { .check = stop_at_second, .context = &calls };

	plan_files(MOST_FILES);
	put(&files[0]);
	put(&files[MOST_FILES - 1]);
	CHECK_EQ(batchdev_unlink_many(AT_FDCWD, paths, MOST_FILES, errors, &options), -ECANCELED);
	CHECK_EQ(errors[0], 0);
	CHECK_EQ(errors[MOST_FILES - 1], -ECANCELED);
	check_on_disk(&files[MOST_FILES - 1]);
}

CASE(forbidden_item_fails_alone, ON_BACKENDS)
{
	const int descriptors = open_descriptors();

	umask(0);
	MUST(chmod(".", 0777));
	plan_files(20);
	for (size_t i = 0; i < 20; i++)
		put(&files[i]);
	MUST(chmod(paths[5], 0));
	if (!geteuid())
		MUST(seteuid(NOBODY));
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 20, 0666, 0, errors, NULL), 0);
	for (size_t i = 0; i < 20; i++)
		CHECK_EQ(errors[i], i < 5 ? 0 : i == 5 ? -EACCES : -ECANCELED);
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 20, 0666, 0, errors, KEEP_GOING), 0);
	CHECK_EQ(read_files(20, NULL), 0);
	for (size_t i = 0; i < 20; i++) {
		CHECK_EQ(errors[i], i == 5 ? -EACCES : 0);
		CHECK_EQ(received.sizes[i], i == 5 ? -EACCES : (ssize_t)i);
	}
	/* It can't give the new file to the old one's owner, which is no reason to fail. */
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 1, 0666, BATCHDEV_WRITE_ATOMIC, errors, NULL),
		 0);
	CHECK_EQ(errors[0], 0);
	MUST(seteuid(getuid()));
	CHECK_EQ(open_descriptors(), descriptors);
}

CASE(one_free_descriptor_is_enough, ON_BACKENDS)
{
	struct rlimit before;

	plan_files(40);
	open_descriptors();

	const int lowest_free = MUST(dup(STDERR_FILENO));

	close(lowest_free);
	MUST(getrlimit(RLIMIT_NOFILE, &before));
	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest_free + 1, before.rlim_max }));
	for (unsigned int flags = 0; flags <= (BATCHDEV_WRITE_ATOMIC | BATCHDEV_WRITE_FSYNC);
	     flags++) {
		CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 40, 0666, flags, errors, NULL), 0);
		CHECK_EQ(read_files(40, NULL), 0);
		for (size_t i = 0; i < 40; i++) {
			CHECK_EQ(errors[i], 0);
			check_received(i);
		}
	}
	MUST(setrlimit(RLIMIT_NOFILE, &before));
}
