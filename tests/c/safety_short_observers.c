// SPDX-License-Identifier: MIT
/* Seccomp, audit and tracers see each call that a short path stands for. */

#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "support/observers.h"
#include "support/short_meddler.h"

/* No call here fails with this by itself. */
#define REFUSAL EDOM
#define TEXT_OF(macro) QUOTE(macro)
#define QUOTE(text) #text

static int refused_call, refused_fd;

static void refuse_on_all_threads(void)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refused_call, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refused_fd, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | REFUSAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			 &(struct sock_fprog){ COUNT_OF(program), program }),
		 0);
}

/* Runs the request unfiltered, which also shows the number that its open gives. */
static void choose_refusal(struct request request, int call)
{
	compare(request, SHORT_PATH);
	refused_call = call;
	refused_fd = call == SYS_read || call == SYS_close ? batched[0].values[STAT_OR_OPEN]
							   : request.dir;
}

static void do_nothing(void)
{
}

static void report_descriptor(FILE *to)
{
	const bool is_open = fcntl(refused_fd, F_GETFD) >= 0;

	fputs(is_open ? "open" : "closed", to);
	if (refused_call == SYS_close)
		MUST(close_range(refused_fd, refused_fd, 0));
}

static void expect_refusal(int call, enum step step)
{
	const int dir = set_scene();
	struct request request = call == SYS_newfstatat ? STAT(dir, "file") : READ(dir, "file");

	choose_refusal(request, call);
	refuse_on_all_threads();
	request.rows = 1;
	compare_watched(request, FULL_PATH, (struct watch){ do_nothing, report_descriptor });
	CHECK_EQ(batched[0].values[step], -REFUSAL);
}

CASE(seccomp_refuses_the_stat, ON_PATHS)
{
	expect_refusal(SYS_newfstatat, STAT_OR_OPEN);
}

CASE(seccomp_refuses_the_open, ON_PATHS)
{
	expect_refusal(SYS_openat, STAT_OR_OPEN);
}

CASE(seccomp_refuses_the_read, ON_PATHS)
{
	expect_refusal(SYS_read, FIRST_READ);
}

CASE(seccomp_refuses_the_close, ON_PATHS)
{
	expect_refusal(SYS_close, CLOSE);
}

/* The call under way is past the filter. The very next is not, though it be of the same row. */
static void run_with_late_filter(struct request request, int call)
{
	prepare_to_meddle();
	choose_refusal(request, call);
	run_batched(request, SHORT_PATH, during_second_row(refuse_on_all_threads));
	expect_outcome(request, &batched[0], &direct[0]);
	CHECK(!memcmp(batched[1].buffer, direct[1].buffer, ROOM));
}

CASE(seccomp_comes_during_a_stat, ON_PATHS)
{
	run_with_late_filter(STAT(set_scene(), "file"), SYS_newfstatat);
	CHECK_EQ(batched[1].values[STAT_OR_OPEN], 0);
	CHECK_EQ(batched[2].values[STAT_OR_OPEN], -REFUSAL);
}

CASE(seccomp_comes_before_the_second_read, ON_PATHS)
{
	run_with_late_filter(READ(set_scene(), "file"), SYS_read);
	CHECK_EQ(batched[1].values[SECOND_READ], -REFUSAL);
	CHECK_EQ(batched[1].values[CLOSE], 0);
}

CASE(seccomp_comes_before_the_close, ON_PATHS)
{
	run_with_late_filter(READ(set_scene(), "file"), SYS_close);
	CHECK_EQ(batched[1].values[SECOND_READ], 0);
	CHECK_EQ(batched[1].values[CLOSE], -REFUSAL);
	CHECK_EQ(lseek(refused_fd, 0, SEEK_CUR), TEXT_SIZE);
}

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
	AUDIT_CALLS(SYS_newfstatat, SYS_openat, SYS_read, SYS_close, SYS_rmdir);
}

#define AUDITED(call) " syscall=" TEXT_OF(call) " "

static void check_audit_trail(void)
{
	const int log = open_audit_log();
	char record[2048];

	run_observed(set_scene(), start_audit);
	/* Its record ends the trail. */
	CHECK_EQ(OR_ERRNO(rmdir(".")), -EINVAL);
	do {
		record[MUST(recv(log, record, sizeof(record) - 1, 0))] = 0;
		note_call(record + NLMSG_HDRLEN,
			  (call_names){ AUDITED(SYS_newfstatat), AUDITED(SYS_openat),
					AUDITED(SYS_read), AUDITED(SYS_close) });
	} while (!strstr(record + NLMSG_HDRLEN, AUDITED(SYS_rmdir)));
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
