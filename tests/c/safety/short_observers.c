// SPDX-License-Identifier: MIT
/* Audit and tracers see each call that a short path stands for. */

#include <linux/netlink.h>
#include <sys/socket.h>

#include "support/observers.h"
#include "support/short.h"

#define TEXT_OF(macro) QUOTE(macro)
#define QUOTE(text) #text

/* What a log calls newfstatat, openat, read and close, and a letter for each. */
typedef const char *const call_names[4];
static const char letters[] = "sorc";
static char seen[4096];

static void note_call(const char *line, call_names names)
{
	const size_t count = strlen(seen);

	CHECK_LE(count + 2, sizeof(seen));
	for (size_t i = 0; i < strlen(letters); i++) {
		if (strstr(line, names[i]))
			seen[count] = letters[i];
	}
}

static void note_calls_in(const char *path, call_names names)
{
	FILE *log = fopen(path, "r");
	char line[1024];

	CHECK(log);
	while (fgets(line, sizeof(line), log))
		note_call(line, names);
	fclose(log);
}

static void add_stats_and_reads(struct batchdev_batch *batch, int dir)
{
	int ops[CLOSE + 1];

	for (int row = 0; row < ROWS; row++)
		add_row(batch, STAT(dir, "file"), &batched[row], ops);
	for (int row = 0; row < ROWS; row++)
		add_row(batch, READ(dir, "file"), &batched[row], ops);
}

/* The observer comes in the middle of a batch, whose first half takes the short paths. */
static void run_observed(int dir, void (*start_observer)(void))
{
	struct batchdev_batch *batch = batchdev_new();

	add_stats_and_reads(batch, dir);

	const struct stall stall = add_stall(batch);

	add_stats_and_reads(batch, dir);
	run_and_meanwhile(batch, &stall, start_observer);
	CHECK_GE(counter("short_stats"), 1);
	CHECK_LE(counter("short_stats"), ROWS);
	CHECK_GE(counter("short_reads"), 1);
	CHECK_LE(counter("short_reads"), ROWS);
}

static void expect_second_half_seen(void)
{
	if (count_occurrences(seen, "sssorrcorrcorrc") != 1)
		FAIL("the observer saw %s", seen);
}

static void start_strace(void)
{
	attach_strace("newfstatat,openat,read,close");
}

CASE(strace_sees_each_call, ON_PATHS)
{
	run_observed(set_scene(), start_strace);
	detach_strace();
	note_calls_in("trace", (call_names){ " newfstatat(", " openat(", " read(", " close(" });
	expect_second_half_seen();
}

static void start_audit(void)
{
	AUDIT_CALLS(SYS_newfstatat, SYS_openat, SYS_read, SYS_close, SYS_unlinkat);
}

#define AUDITED(call) " syscall=" TEXT_OF(call) " "

static void check_audit_trail(void)
{
	const int log = open_audit_log();
	char record[2048];

	run_observed(set_scene(), start_audit);
	/* Its record ends the trail. */
	CHECK_EQ(OR_ERRNO(unlinkat(AT_FDCWD, ".", AT_REMOVEDIR)), -EINVAL);
	do {
		record[MUST(recv(log, record, sizeof(record) - 1, 0))] = 0;
		note_call(record + NLMSG_HDRLEN,
			  (call_names){ AUDITED(SYS_newfstatat), AUDITED(SYS_openat),
					AUDITED(SYS_read), AUDITED(SYS_close) });
	} while (!strstr(record + NLMSG_HDRLEN, AUDITED(SYS_unlinkat)));
	expect_second_half_seen();
}

CASE(audit_sees_each_call, ON_PATHS)
{
	with_audit(check_audit_trail);
}

static void start_tracepoints(void)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", getpid());
	write_text("../tracefs/set_event_pid", pid);
	write_text("../tracefs/set_event", "sys_enter_newfstatat");
	write_text("../tracefs/set_event", "sys_enter_openat");
	write_text("../tracefs/set_event", "sys_enter_read");
	write_text("../tracefs/set_event", "sys_enter_close");
}

static void empty(const char *path)
{
	MUST(close(MUST(open(path, O_WRONLY | O_TRUNC))));
}

CASE(tracepoints_see_each_call, ON_PATHS)
{
	mount_privately("tracefs");
	empty("tracefs/trace");

	/* In a child, so that no failure leaves them on. */
	const int status = wait_status(SPAWN(run_observed(set_scene(), start_tracepoints)));

	empty("tracefs/set_event");
	empty("tracefs/set_event_pid");
	CHECK_EQ(status, 0);
	note_calls_in("tracefs/trace",
		      (call_names){ "sys_newfstatat(", "sys_openat(", "sys_read(", "sys_close(" });
	empty("tracefs/trace");
	expect_second_half_seen();
}
