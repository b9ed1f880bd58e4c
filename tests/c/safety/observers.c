// SPDX-License-Identifier: MIT
/* Whatever watches system calls sees each batched one: strace, audit, tracepoints, dispatch. */

#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "support/observers.h"
#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

#define WATCHED_CALLS 3

static void add_watched_calls(struct batchdev_batch *batch)
{
	for (int i = 0; i < WATCHED_CALLS; i++)
		ADD_CALL(batch, SYS_unlinkat, AT_FDCWD, (long)"watched", AT_REMOVEDIR);
}

/* The watched calls are made twice: just after the observer comes, and in a later batch. */
static void run_observed(void (*start_observer)(void), const char *reason)
{
	struct batchdev_batch *batch = batchdev_new();
	const struct stall stall = add_stall(batch);

	add_watched_calls(batch);
	expect_decline(run_and_meanwhile(batch, &stall, start_observer), reason);
	CHECK_EQ(batchdev_get_result(batch, stall.op), sizeof(uint64_t));
	release_stall(&stall);
	run_batch(batch);
}

static void strace_unlinkat(void)
{
	attach_strace("unlinkat");
}

CASE(strace_sees_each_call, ON_BACKENDS | ON_RING_WORKER)
{
	run_observed(strace_unlinkat, "tracer");
	detach_strace();
	CHECK_EQ(count_occurrences(read_text("trace"), "unlinkat(AT_FDCWD, \"watched\""),
		 2 * WATCHED_CALLS);
}

CASE(idle_worker_still_reports_the_tracer, ON_RING_WORKER)
{
	struct batchdev_ring *ring = new_ring_with_worker(1000);
	struct batchdev_batch *batch = batchdev_new();
	struct batchdev_completion completion;
	struct batchdev_report report;

	add_watched_calls(batch);
	strace_unlinkat();
	CHECK_EQ(batchdev_ring_queue(ring, batch, 0), 0);
	AWAIT(batchdev_ring_reap(ring, &completion));
	AWAIT(batchdev_ring_needs_wakeup(ring));
	batchdev_ring_report(ring, &report);
	detach_strace();
	CHECK_EQ(report.backend, BATCHDEV_BACKEND_EMULATOR);
	CHECK_EQ(report.reason, BATCHDEV_REASON_TRACER);
}

static void audit_unlinkat(void)
{
	AUDIT_CALLS(SYS_unlinkat);
}

static void check_audit_trail(void)
{
	const int log = open_audit_log();
	char watched[64], last[64];
	int records = 0;

	run_observed(audit_unlinkat, "audit");
	/* A direct call, whose record ends the trail. */
	CHECK_EQ(OR_ERRNO(unlinkat(AT_FDCWD, ".", AT_REMOVEDIR)), -EINVAL);

	snprintf(watched, sizeof(watched), "syscall=%d success=no exit=%d ", SYS_unlinkat, -ENOENT);
	snprintf(last, sizeof(last), "syscall=%d success=no exit=%d ", SYS_unlinkat, -EINVAL);
	for (;;) {
		char record[2048] = "";

		MUST(recv(log, record, sizeof(record) - 1, 0));
		if (strstr(record + NLMSG_HDRLEN, last))
			break;
		records += count_occurrences(record + NLMSG_HDRLEN, watched);
	}
	CHECK_EQ(records, 2 * WATCHED_CALLS);
	CHECK_EQ(batchdev_diagnose(BATCHDEV_BACKEND_AUTO), BATCHDEV_REASON_AUDIT);
}

CASE(audit_rule_sees_each_call, ON_PATHS | ON_RING_WORKER)
{
	with_audit(check_audit_trail);
}

static void check_driver_runs(void)
{
	struct batchdev_batch *batch = batchdev_new();

	add_watched_calls(batch);
	run_batch(batch);
	expect_driver_calls(WATCHED_CALLS);
}

CASE(audit_without_rules_leaves_the_gate_open, ON_PATHS)
{
	with_audit(check_driver_runs);
}

#define TRACEPOINT "tracefs/events/syscalls/sys_enter_unlinkat/enable"

static void enable_tracepoint(void)
{
	write_text(TRACEPOINT, "1");
}

static void trace_calls(void)
{
	run_observed(enable_tracepoint, "other");
	CHECK_EQ(batchdev_diagnose(BATCHDEV_BACKEND_AUTO), BATCHDEV_REASON_SYSCALL_HOOK);
}

CASE(tracepoint_sees_each_call, ON_PATHS)
{
	mount_privately("tracefs");

	const pid_t child = SPAWN(alarm(PATIENCE_MS / 1000); trace_calls());
	const int status = wait_status(child);
	char task[32];

	write_text(TRACEPOINT, "0");
	CHECK_EQ(status, 0);
	snprintf(task, sizeof(task), "-%d ", child);
	CHECK_EQ(count_occurrences(read_text("tracefs/trace"), task), 2 * WATCHED_CALLS);
}

/* arm64 has no user dispatch. */
CASE(user_dispatch_closes_the_gate, ON_PATHS | NOT_ON_ARM64)
{
	static char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
	struct raw_batch batch;

	raw_batch_init(&batch, raw_open(), case_backend, 1);
	RAW_ADD(&batch, SYS_mkdirat, AT_FDCWD, (uintptr_t) "ran", 0700);
	MUST(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector));
	CHECK_EQ(raw_run(&batch), 0);
	CHECK_EQ(batch.submission->progress.state, BATCHDEV_STATE_DECLINED);
	CHECK_EQ(batch.submission->progress.gate, BATCHDEV_GATE_OTHER);
	CHECK(!file_exists("ran"));
}
