// SPDX-License-Identifier: MIT
/* The jobs on trees with several threads. The host also runs this under ThreadSanitizer. */

#include <dirent.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>

#include "trees.h"

static const uint64_t thread_counts[] = { 1, 2, 3, 8, BATCHDEV_THREADS_AUTO };
static _Atomic int started, may_start = INT32_MAX;
static void (*before_first_start)(void);

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
			  void *argument)
{
	if (may_start-- <= 0)
		return EAGAIN;
	if (!started++ && before_first_start)
		before_first_start();
	return __real_pthread_create(id, attributes, run, argument);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int rounds(int on_host)
{
	return getenv("BATCHDEV_GUEST") ? 2 : on_host;
}

/* What a tree holds below its top. The order of entries does not change it. */
static struct census {
	uint64_t entries, directories, bytes, digest;
} expected;

static uint64_t digest_of(const char *path, uint64_t inode)
{
	while (*path)
		inode = (inode ^ (unsigned char)*path++) * 0x100000001b3;
	return inode;
}

static int note(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	expected.bytes += status->st_size;
	expected.directories += kind == FTW_D;
	expected.entries += place->level > 0;
	expected.digest += place->level ? digest_of(path, status->st_ino) : 0;
	return 0;
}

static void take_census(void)
{
	expected = (struct census){ 0 };
	MUST(nftw("top", note, 8, FTW_PHYS));
}

/* Each of its directories has work to donate. */
static void make_top(uint64_t seed, int entries)
{
	MUST(mkdir("top", 0777));
	for (int branch = 0; branch < 4; branch++) {
		char path[16];

		snprintf(path, sizeof(path), "top/%d", branch);
		make_random_tree(path, random_stream(seed, branch), entries / 4);
	}
	take_census();
}

static void check_scan(unsigned int flags, const struct batchdev_options *options)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	struct census found = { 0 };
	char path[PATH_MAX];
	int result;

	CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, "top",
				   &(struct batchdev_filter){ .flags = flags }),
		 0);
	while ((result = batchdev_scan_next(scan, &entry, options)) > 0) {
		CHECK_EQ(entry.error, 0);
		snprintf(path, sizeof(path), "%s/%s", entry.directory, entry.name);
		found.entries++;
		found.digest += digest_of(path, entry.status ? entry.status->st_ino : entry.inode);
	}
	batchdev_scan_free(scan);
	CHECK_EQ(result, 0);
	CHECK_EQ(found.entries, expected.entries);
	CHECK_EQ(found.digest, expected.digest);
}

static void check_size(const struct batchdev_options *options)
{
	struct batchdev_size size;

	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "top", NULL, NULL, NULL, &size, options), 0);
	CHECK_EQ(size.failures, 0);
	CHECK_EQ(size.directories, expected.directories);
	CHECK_EQ(size.files + size.directories, expected.entries + 1);
	CHECK_EQ(size.apparent_bytes, expected.bytes);
}

static void check_removal(const struct batchdev_options *options)
{
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, options), 0);
	CHECK(!file_exists("top"));
}

static void check_started(uint64_t threads)
{
	if (threads != BATCHDEV_THREADS_AUTO)
		CHECK_EQ(started > 0, threads > 1);
	started = 0;
}

static void check_jobs(const struct batchdev_options *options)
{
	check_scan(0, options);
	check_scan(BATCHDEV_SCAN_STAT, options);
	check_size(options);
	check_removal(options);
}

CASE(any_number_of_threads_gives_the_same, ON_BACKENDS)
{
	const int descriptors = count_descriptors();

	for (int seed = 0; seed < rounds(10); seed++) {
		const struct batchdev_options options = {
			.threads = thread_counts[(seed + 2) % COUNT_OF(thread_counts)]
		};

		make_top(seed, 50 * rounds(4));
		check_scan(0, &options);
		check_started(options.threads);
		check_scan(BATCHDEV_SCAN_STAT | BATCHDEV_WALK_ONE_FILE_SYSTEM, &options);
		check_started(options.threads);
		check_size(&options);
		check_started(options.threads);
		check_removal(&options);
		check_started(options.threads);
		CHECK_EQ(count_descriptors(), descriptors);
	}
}

CASE(threads_share_a_large_directory, ON_BACKENDS)
{
	const struct batchdev_options options = { .threads = 3 };
	const int top = make_directory(AT_FDCWD, "top");
	struct batchdev_walk *walk = start_walk("top", 0);
	struct batchdev_listing listing;
	char name[16];

	for (int number = 0; number < 150 * rounds(20); number++) {
		snprintf(name, sizeof(name), "%d", number);
		make_file(top, name, number);
	}
	take_census();
	CHECK_EQ(batchdev_walk_next(walk, &listing, &options), 1);
	check_started(options.threads);
	CHECK_EQ(listing.count, expected.entries);
	for (size_t i = 0; i < listing.count; i++)
		CHECK_EQ(listing.stats[i].status.st_size, strtol(listing.names[i], NULL, 10));
	batchdev_walk_free(walk);
	check_size(&options);
	check_started(options.threads);
	MUST(mkdirat(top, "directory", 0777));
	take_census();
	check_jobs(&options);
}

CASE(threads_that_cannot_start_are_done_without, ON_BACKENDS)
{
	for (int allowed = 0; allowed < 2; allowed++) {
		make_top(allowed, 60);
		may_start = allowed;
		check_jobs(&(struct batchdev_options){ .threads = 8 });
		CHECK(may_start < 0);
	}
}

/* From too few for a second thread, past the limit at which each of three may start. */
CASE(few_descriptors_lose_nothing, ON_BACKENDS)
{
	const int descriptors = count_descriptors();
	struct rlimit plenty;

	MUST(getrlimit(RLIMIT_NOFILE, &plenty));
	for (int spare = 4; spare < 180; spare += spare < 8 ? 4 / rounds(4) : 160 / rounds(8)) {
		make_top(spare, 60);
		make_deep_tree("top/deep", 30);
		take_census();
		limit_descriptors(spare);
		check_jobs(&(struct batchdev_options){ .threads = 8 });
		MUST(setrlimit(RLIMIT_NOFILE, &plenty));
		CHECK_EQ(count_descriptors(), descriptors);
	}
	CHECK(started > 0);
}

/* Threads may start, as the upper half is free, but few descriptors or none are spare. */
CASE(no_spare_descriptors_lose_nothing, ON_BACKENDS)
{
	const struct rlimit limit = { 1024, 1024 };

	count_descriptors();
	MUST(setrlimit(RLIMIT_NOFILE, &limit));
	for (int taken = 512; taken > 512 - 6 * rounds(4); taken -= 6) {
		int copies[512], count = 0;

		make_top(taken, 50 * rounds(4));
		do
			copies[count] = MUST(dup(STDERR_FILENO));
		while (copies[count++] < taken);
		check_jobs(&(struct batchdev_options){ .threads = 4 });
		while (count)
			close(copies[--count]);
	}
	CHECK(started > 0);
}

#define RIVALS 12

static pthread_barrier_t start_line;

static void *read_top(void *number)
{
	const struct batchdev_options options = { .threads = 2 };

	pthread_barrier_wait(&start_line);
	if ((uintptr_t)number % 3 == 0)
		check_scan(0, &options);
	else if ((uintptr_t)number % 3 == 1)
		check_size(&options);
	else
		CHECK_EQ(count_by_walk("top", 0), expected.entries);
	return NULL;
}

/* With one descriptor for each job, as a loop over paths would need, and then with a few. */
CASE(jobs_at_once_take_turns_for_descriptors, ON_BACKENDS)
{
	pthread_t rivals[RIVALS];

	make_top(3, 50 * rounds(20));
	pthread_barrier_init(&start_line, NULL, RIVALS);
	for (int each = 5; each > 0; each -= 2) {
		limit_descriptors(each * RIVALS);
		for (uintptr_t number = 0; number < RIVALS; number++)
			CHECK_EQ(__real_pthread_create(&rivals[number], NULL, read_top,
						       (void *)number),
				 0);
		for (int number = 0; number < RIVALS; number++)
			pthread_join(rivals[number], NULL);
	}
}

static int give_up(void *context, bool signalled)
{
	(void)signalled;
	return --*(int *)context < 0;
}

CASE(abandoned_jobs_leave_nothing_open, ON_BACKENDS)
{
	const int descriptors = count_descriptors();
	int abandoned = 0;

	make_top(1, 300 * rounds(10));
	for (int round = 0; round < rounds(30); round++) {
		int checks = round % 3;
		const struct batchdev_options options = { .threads = 2 + round % 4,
							  .check = give_up,
							  .context = &checks };
		struct batchdev_scan *scan;
		struct batchdev_entry entry;
		struct batchdev_size size;

		CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, "top", NULL), 0);
		for (int taken = 0; taken <= 20 * round; taken++)
			CHECK_EQ(batchdev_scan_next(scan, &entry,
						    &(struct batchdev_options){ .threads = 4 }),
				 1);
		batchdev_scan_free(scan);
		check_started(4);

		int result = batchdev_tree_size(AT_FDCWD, "top", NULL, NULL, NULL, &size, &options);

		CHECK(!result || result == -ECANCELED);
		abandoned += result != 0;
		CHECK_EQ(count_descriptors(), descriptors);
	}
	CHECK(abandoned || getenv("BATCHDEV_GUEST"));
}

static pid_t caller;

static int log_failure(void *log, const char *path, int error)
{
	CHECK_EQ(gettid(), caller);
	fprintf(log, "%s %d\n", path, error);
	return 0;
}

static int refuse(void *context, const char *path, int error)
{
	(void)context;
	(void)path;
	CHECK_EQ(error, -EACCES);
	return 7;
}

static void lock_branches(mode_t mode)
{
	for (int branch = 0; branch < 4; branch++) {
		char path[32];

		snprintf(path, sizeof(path), "top/%d/locked", branch);
		if (!file_exists(path))
			make_deep_tree(path, 1);
		MUST(chmod(path, mode));
	}
}

CASE(failures_are_those_of_one_thread, ON_BACKENDS)
{
	const struct batchdev_options several = { .threads = 4 }, one = { .threads = 1 };
	struct batchdev_size size;
	char *with_several, *with_one;
	size_t length;

	count_descriptors();
	caller = gettid();
	MUST(chmod(".", 0777));
	if (!geteuid())
		MUST(seteuid(NOBODY));
	make_top(2, 100);
	lock_branches(0);

	FILE *log = open_memstream(&with_several, &length);

	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "top", NULL, log_failure, log, &size, &several),
		 -EACCES);
	fclose(log);
	CHECK_EQ(size.failures, 4);
	CHECK_EQ(count_occurrences(with_several, "/locked -13\n"), 4);
	free(with_several);
	CHECK_EQ(batchdev_tree_size(AT_FDCWD, "top", NULL, refuse, NULL, &size, &several), 7);
	check_started(several.threads);

	log = open_memstream(&with_several, &length);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, log_failure, log, &several), -EACCES);
	fclose(log);
	check_started(several.threads);
	log = open_memstream(&with_one, &length);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, log_failure, log, &one), -EACCES);
	fclose(log);
	CHECK_EQ(strlen(with_several), strlen(with_one));
	/* In another order, but a parent still comes after its child. */
	for (char *rest = with_one, *line; *(line = strsep(&rest, "\n"));)
		CHECK(strstr(with_several, line));
	CHECK(strstr(with_several, "top/3/locked ") < strstr(with_several, "top/3 "));
	CHECK_STREQ(strstr(with_several, "top "), "top -39\n");
	free(with_several);
	free(with_one);
	lock_branches(0777);
	take_census();
	CHECK_EQ(expected.entries, 4 * 5);
	MUST(seteuid(getuid()));
}

/* Swap directories at two levels, which threads donate, with links to the outside. */
static __attribute__((noreturn)) void swap_forever(volatile bool *swapping)
{
	static const char *const places[] = { "top/0", "top/3", "top/1/down", "top/2/down/down" };
	char outside[PATH_MAX], link[] = "links/0";

	CHECK(realpath("outside", outside));
	for (size_t turn = 0;; turn++) {
		link[6] = (char)('0' + turn % COUNT_OF(places));
		if (turn < COUNT_OF(places))
			MUST(symlink(outside, link));
		else if (!renameat2(AT_FDCWD, link, AT_FDCWD, places[turn % COUNT_OF(places)],
				    RENAME_EXCHANGE))
			*swapping = true;
	}
}

static void check_scan_stays_inside(const struct batchdev_options *options)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	int result;

	CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, "top", NULL), 0);
	while ((result = batchdev_scan_next(scan, &entry, options)) > 0)
		CHECK(entry.error ? entry.error == -ENOTDIR : strcmp(entry.name, "keep") != 0);
	CHECK(!result || result == -ENOTDIR);
	batchdev_scan_free(scan);
}

CASE(links_swapped_in_are_never_followed, ON_BACKENDS)
{
	volatile bool *swapping = shared_memory(sizeof(*swapping));

	make_deep_tree("outside", 2);
	make_file(AT_FDCWD, "outside/keep", 1 << 30);
	for (int round = 0; round < rounds(30); round++) {
		const struct batchdev_options options = { .threads = 2 + round % 7 };
		struct batchdev_size size;
		char branch[] = "top/0";

		MUST(mkdir("top", 0777));
		MUST(mkdir("links", 0777));
		for (; branch[4] < '4'; branch[4]++)
			make_deep_tree(branch, 4);
		*swapping = false;

		const pid_t swapper = SPAWN(swap_forever(swapping));

		AWAIT(*swapping);
		check_scan_stays_inside(&options);

		const int result =
			batchdev_tree_size(AT_FDCWD, "top", NULL, NULL, NULL, &size, &options);

		CHECK(!result || result == -ENOTDIR);
		CHECK(size.apparent_bytes < 1 << 30);
		batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, &options);
		MUST(kill(swapper, SIGKILL));
		expect_death(swapper, SIGKILL);
		CHECK_EQ(count_by_walk("outside", 0), 7);
		batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL);
		CHECK_EQ(batchdev_rmtree(AT_FDCWD, "links", NULL, NULL, NULL, NULL), 0);
	}
	CHECK(started > 0);
}

static void swap_branches(void)
{
	for (char branch[] = "top/0"; branch[4] < '4'; branch[4]++) {
		MUST(rmdir(branch));
		MUST(symlink("../outside", branch));
	}
}

CASE(links_swapped_in_for_what_was_donated_are_removed, ON_BACKENDS)
{
	make_deep_tree("outside", 2);
	MUST(mkdir("top", 0777));
	for (char branch[] = "top/0"; branch[4] < '4'; branch[4]++)
		MUST(mkdir(branch, 0777));
	before_first_start = swap_branches;
	check_removal(&(struct batchdev_options){ .threads = 2 });
	check_started(2);
	CHECK_EQ(count_by_walk("outside", 0), 6);
}

static void check_scan_finds_the_steady(const struct batchdev_options *options)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	uint64_t steady = 0;
	int result;

	CHECK_EQ(batchdev_scan_new(&scan, AT_FDCWD, "top",
				   &(struct batchdev_filter){ .flags = BATCHDEV_SCAN_STAT }),
		 0);
	while ((result = batchdev_scan_next(scan, &entry, options)) > 0) {
		const bool comes_and_goes = strstr(entry.directory, "churn");

		CHECK_EQ(entry.error, 0);
		steady += !comes_and_goes && strcmp(entry.name, "churn") != 0;
	}
	batchdev_scan_free(scan);
	CHECK_EQ(result, 0);
	CHECK_EQ(steady, expected.entries);
}

CASE(trees_that_change_meanwhile, ON_BACKENDS)
{
	for (int seed = 0; seed < rounds(5); seed++) {
		const struct batchdev_options options = { .threads = 2 + seed % 5 };
		struct batchdev_size size;

		make_top(seed, 50 * rounds(6));

		const pid_t churner = SPAWN(for (uint64_t turn = 0;; turn++) {
			make_random_tree("top/1/churn", turn, 30);
			CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top/1/churn", NULL, NULL, NULL, NULL),
				 0);
		});

		AWAIT(file_exists("top/1/churn"));
		for (int again = 0; again < rounds(5); again++) {
			check_scan_finds_the_steady(&options);
			CHECK_EQ(batchdev_tree_size(AT_FDCWD, "top", NULL, NULL, NULL, &size,
						    &options),
				 0);
			CHECK_GE(size.files + size.directories, expected.entries + 1);
		}
		MUST(kill(churner, SIGKILL));
		expect_death(churner, SIGKILL);

		const pid_t rival =
			SPAWN(batchdev_rmtree(AT_FDCWD, "top/2", NULL, NULL, NULL, NULL));

		check_removal(&options);
		expect_success(rival);
		check_started(options.threads);
	}
}
