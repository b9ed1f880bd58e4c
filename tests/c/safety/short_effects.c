// SPDX-License-Identifier: MIT
/* The system sees the same happen on a short path: events, leases, locks, times and accounts. */

#include <sys/fanotify.h>
#include <sys/inotify.h>

#include "support/short.h"

static int inotify;

static void do_nothing(void)
{
}

static void report_inotify(FILE *to)
{
	char events[PAGE] __attribute__((aligned(8)));
	const long size = read(inotify, events, sizeof(events));

	for (long at = 0; at < size;) {
		const struct inotify_event *event = (void *)(events + at);

		fprintf(to, "%x%s ", event->mask, event->len ? event->name : "");
		at += sizeof(*event) + event->len;
	}
}

CASE(inotify_events, ON_PATHS)
{
	const struct watch watch = { do_nothing, report_inotify };
	const int dir = set_scene();

	put_file(dir, "empty", "");
	put_file_of_size(dir, "long", 2 * ROOM);
	inotify = MUST(inotify_init1(IN_NONBLOCK));
	MUST(inotify_add_watch(inotify, "dir", IN_ALL_EVENTS));
	MUST(inotify_add_watch(inotify, "dir/file", IN_ALL_EVENTS));
	CHECK_STREQ(compare_watched(STAT(dir, "file"), SHORT_PATH, watch), "");
	CHECK_EQ(count_occurrences(compare_watched(READ(dir, "file"), SHORT_PATH, watch),
				   "20file 20 1file 1 10file 10 "),
		 ROWS);
	CHECK_EQ(count_occurrences(compare_watched(READ(dir, "empty"), SHORT_PATH, watch),
				   "20empty 10empty "),
		 ROWS);
	CHECK_STREQ(compare_watched(READ(dir, "long"), EITHER_PATH, watch), "20long 1long 10long ");
}

static volatile struct {
	int count, denied;
	char asked[64];
} * permissions;

/* In a process of its own, or the events' descriptors would take the rows' numbers. */
static void answer_permission_events(int group)
{
	struct fanotify_event_metadata event;

	while (MUST(read(group, &event, sizeof(event)))) {
		const int index = permissions->count++;
		const struct fanotify_response response = { event.fd, index == permissions->denied
									      ? FAN_DENY
									      : FAN_ALLOW };

		CHECK_EQ(event.pid, getppid());
		permissions->asked[index] = event.mask & FAN_OPEN_PERM ? 'o' : 'r';
		MUST(close(event.fd));
		MUST(write(group, &response, sizeof(response)));
	}
}

static void report_permission_events(FILE *to)
{
	fprintf(to, "%.*s", permissions->count, (const char *)permissions->asked);
	permissions->count = 0;
}

CASE(fanotify_permission_events, ON_PATHS)
{
	static const char *const asked_if_denied[] = { "oorrorr", "ororrorr", "orrorrorr" };
	const struct watch watch = { do_nothing, report_permission_events };
	const int dir = set_scene();
	const int group = MUST(fanotify_init(FAN_CLASS_CONTENT, O_RDONLY));

	permissions = shared_memory(sizeof(*permissions));
	MUST(fanotify_mark(group, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM | FAN_ACCESS_PERM,
			   dir, NULL));
	SPAWN(answer_permission_events(group));
	MUST(close(group));

	permissions->denied = -1;
	CHECK_STREQ(compare_watched(STAT(dir, "file"), SHORT_PATH, watch), "");
	CHECK_STREQ(compare_watched(READ(dir, "file"), EITHER_PATH, watch), "orrorrorr");
	for (int step = STAT_OR_OPEN; step <= SECOND_READ; step++) {
		permissions->denied = step;
		CHECK_STREQ(compare_watched(READ(dir, "file"), EITHER_PATH, watch),
			    asked_if_denied[step]);
		CHECK_EQ(batched[0].values[step], -EPERM);
	}
}

static volatile struct {
	bool held, interrupts, interrupted;
	int asked_for;
} * lease;
static pid_t holder;

static void hold_lease(void)
{
	const int file = MUST(open("dir/file", O_RDONLY));
	sigset_t broken;

	sigemptyset(&broken);
	sigaddset(&broken, SIGIO);
	MUST(sigprocmask(SIG_BLOCK, &broken, NULL));
	MUST(fcntl(file, F_SETLEASE, F_WRLCK));
	lease->held = true;
	MUST(sigtimedwait(&broken, NULL, &(struct timespec){ PATIENCE_MS / 1000, 0 }));
	lease->asked_for = MUST(fcntl(file, F_GETLEASE));
	AWAIT(thread_state(getppid()) == 'S');
	if (lease->interrupts) {
		MUST(kill(getppid(), SIGUSR1));
		AWAIT(lease->interrupted);
	}
	MUST(fcntl(file, F_SETLEASE, F_UNLCK));
}

static void start_holder(void)
{
	lease->held = lease->interrupted = false;
	holder = SPAWN(hold_lease());
	AWAIT(lease->held);
}

static void report_holder(FILE *to)
{
	expect_success(holder);
	fputs(lease->asked_for == F_RDLCK ? "downgrade" : "other", to);
}

static void note_interruption(int signal)
{
	lease->interrupted = signal == SIGUSR1;
}

CASE(lease_is_broken_and_waited_for, ON_PATHS)
{
	const struct watch watch = { start_holder, report_holder };
	const int dir = set_scene();

	lease = shared_memory(sizeof(*lease));
	CHECK_STREQ(compare_watched(READ(dir, "file"), EITHER_PATH, watch), "downgrade");

	lease->interrupts = true;
	handle_signal(SIGUSR1, note_interruption, SA_RESTART);
	compare_watched(READ(dir, "file"), EITHER_PATH, watch);
	CHECK_EQ(batched[0].values[FIRST_READ], TEXT_SIZE);
	handle_signal(SIGUSR1, note_interruption, 0);
	compare_watched(READ(dir, "file"), EITHER_PATH, watch);
	CHECK_EQ(batched[0].values[STAT_OR_OPEN], -EINTR);
}

/* A write lease is granted only while nobody else has the file open. */
CASE(file_is_released_before_the_next_op, ON_PATHS)
{
	const int dir = set_scene();
	const int file = MUST(openat(dir, "file", O_RDONLY));
	struct batchdev_batch *batch = batchdev_new();
	int ops[CLOSE + 1];

	for (int row = 0; row < ROWS; row++)
		add_row(batch, READ(dir, "file"), &batched[row], ops);

	const int leased = ADD_CALL(batch, SYS_fcntl, file, F_SETLEASE, F_WRLCK);

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, leased), 0);
	CHECK_GE(counter("short_reads"), 1);
}

static int locked;

static void take_lock(void)
{
	MUST(fcntl(locked, F_SETLK, &(struct flock){ .l_type = F_WRLCK }));
}

static void report_lock(FILE *to)
{
	struct flock probe = { .l_type = F_WRLCK };

	MUST(fcntl(locked, F_OFD_GETLK, &probe));
	fputs(probe.l_type == F_UNLCK ? "dropped" : "held", to);
}

/* Closing any descriptor of a file drops all that the process has on it. */
CASE(record_locks_are_dropped, ON_PATHS)
{
	const struct watch watch = { take_lock, report_lock };
	const int dir = set_scene();

	locked = MUST(openat(dir, "file", O_RDWR));
	CHECK_STREQ(compare_watched(READ(dir, "file"), EITHER_PATH, watch), "dropped");
}

static const char *aged;

static void age_file(void)
{
	const struct timespec long_ago[] = { { 1, 0 }, { 0, UTIME_OMIT } };

	MUST(utimensat(AT_FDCWD, aged, long_ago, AT_SYMLINK_NOFOLLOW));
}

static void report_access_time(FILE *to)
{
	struct stat status;

	MUST(lstat(aged, &status));
	fputs(status.st_atime == 1 ? "kept" : "updated", to);
}

CASE(access_times, ON_PATHS)
{
	static const struct {
		unsigned long flags;
		const char *verdict;
	} mounts[] = { { MS_RELATIME, "updated" },
		       { MS_STRICTATIME, "updated" },
		       { MS_NOATIME, "kept" },
		       { MS_STRICTATIME | MS_RDONLY, "kept" } };
	const struct watch watch = { age_file, report_access_time };

	put_file(set_scene(), "empty", "");
	MUST(symlink("file", "dir/link"));
	MUST(mkdir("view", 0755));
	MUST(mount("dir", "view", NULL, MS_BIND, NULL));

	const int view = open_directory("view");

	for (size_t i = 0; i < COUNT_OF(mounts); i++) {
		const char *verdict = mounts[i].verdict;

		MUST(mount(NULL, "view", NULL, MS_REMOUNT | MS_BIND | mounts[i].flags, NULL));
		aged = "dir/file";
		CHECK_STREQ(compare_watched(READ(view, "file"), SHORT_PATH, watch), verdict);
		aged = "dir/empty";
		CHECK_STREQ(compare_watched(READ(view, "empty"), SHORT_PATH, watch), verdict);
		aged = "dir/link";
		CHECK_STREQ(compare_watched(READ(view, "link"), FULL_PATH, watch), verdict);
		CHECK_STREQ(compare_watched(READLINK(view, "link"), SHORT_PATH, watch), verdict);
		aged = "dir";
		CHECK_STREQ(compare_watched(STAT(view, "file"), SHORT_PATH, watch), "kept");
	}
}

static struct account {
	long bytes, calls, from_disk;
} opening_balance;

/* Less what it has cost to read the account. */
static struct account read_account(void)
{
	static struct account own;
	const int file = MUST(open("/proc/self/io", O_RDONLY));
	struct account now;
	char text[512] = "";
	const long size = MUST(read(file, text, sizeof(text) - 1));

	MUST(close(file));
	CHECK_EQ(sscanf(text, "rchar: %ld wchar: %*d syscr: %ld syscw: %*d read_bytes: %ld",
			&now.bytes, &now.calls, &now.from_disk),
		 3);
	now.bytes -= own.bytes;
	now.calls -= own.calls++;
	own.bytes += size;
	return now;
}

static void open_account(void)
{
	opening_balance = read_account();
}

static void report_account(FILE *to)
{
	const struct account now = read_account();

	fprintf(to, "%ld bytes, %ld calls, %ld from disk", now.bytes - opening_balance.bytes,
		now.calls - opening_balance.calls, now.from_disk - opening_balance.from_disk);
}

static void evict_and_open_account(void)
{
	const int file = MUST(open("ext4/file", O_RDONLY));

	MUST(fsync(file));
	CHECK_EQ(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED), 0);
	MUST(close(file));
	open_account();
}

CASE(io_accounting, ON_PATHS)
{
	const struct watch watch = { open_account, report_account };
	const int dir = set_scene();

	put_file(dir, "empty", "");
	put_file_of_size(dir, "long", ROOM + 1);
	CHECK_STREQ(compare_watched(READ(dir, "file"), SHORT_PATH, watch),
		    "57 bytes, 6 calls, 0 from disk");
	CHECK_STREQ(compare_watched(READ(dir, "empty"), SHORT_PATH, watch),
		    "0 bytes, 3 calls, 0 from disk");
	CHECK_STREQ(compare_watched(READ(dir, "long"), EITHER_PATH, watch),
		    "8193 bytes, 2 calls, 0 from disk");
}

/* On one path only, as an ext4 is slow to make. */
CASE(io_accounting_of_a_disk, ON_RING)
{
	set_scene();
	CHECK_STREQ(compare_watched(READ(mount_ext4(), "file"), SHORT_PATH,
				    (struct watch){ evict_and_open_account, report_account }),
		    "57 bytes, 6 calls, 4096 from disk");
}
