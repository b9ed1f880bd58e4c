// SPDX-License-Identifier: MIT
/* Whatever watches system calls sees each batched one: strace, audit, tracepoints, dispatch. */

#include <linux/audit.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

#define WATCHED_CALLS 3

static void add_watched_calls(struct batchdev_batch *batch)
{
	for (int i = 0; i < WATCHED_CALLS; i++)
		ADD_CALL(batch, SYS_rmdir, (long)"watched");
}

/* The watched calls are made twice: just after the observer comes, and in a later batch. */
static void run_observed(void (*start_observer)(void), const char *reason)
{
	struct batchdev_batch *batch = batchdev_new();
	const struct stall stall = add_stall(batch);

	add_watched_calls(batch);
	run_and_meanwhile(batch, &stall, start_observer);
	expect_decline(reason);
	CHECK_EQ(batchdev_get_result(batch, stall.op), sizeof(uint64_t));
	release_stall(&stall);
	run_batch(batch);
}

static pid_t strace;

static void attach_strace(void)
{
	char target[16], line[256];
	int messages[2];

	snprintf(target, sizeof(target), "%d", getpid());
	MUST(pipe(messages));
	/* Fails where there is no Yama to satisfy. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	strace = SPAWN(dup2(messages[1], STDERR_FILENO); MUST(execlp(
		"strace", "strace", "-f", "-otrace", "-ermdir", "-p", target, NULL)));
	close(messages[1]);
	CHECK(fgets(line, sizeof(line), fdopen(messages[0], "r")));
	if (!strstr(line, "attached"))
		FAIL("%s", line);
}

CASE(strace_sees_each_call, ON_BACKENDS | ON_RING_WORKER)
{
	run_observed(attach_strace, "tracer");
	MUST(kill(strace, SIGTERM));
	wait_status(strace);
	CHECK_EQ(count_occurrences(read_text("trace"), "rmdir(\"watched\""), 2 * WATCHED_CALLS);
}

/* Returns the kernel's answer: 0 or a negative errno. */
static int tell_audit(uint16_t type, const void *body, size_t size)
{
	const int control = MUST(socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT));
	struct {
		struct nlmsghdr header;
		union {
			char body[2048];
			struct nlmsgerr answer;
		};
	} message = { .header = { NLMSG_LENGTH(size), type, NLM_F_REQUEST | NLM_F_ACK, 0, 0 } };

	memcpy(message.body, body, size);
	MUST(send(control, &message, message.header.nlmsg_len, 0));
	MUST(recv(control, &message, sizeof(message), 0));
	close(control);
	CHECK_EQ(message.header.nlmsg_type, NLMSG_ERROR);
	return message.answer.error;
}

static void enable_audit(bool enabled)
{
	const struct audit_status status = { .mask = AUDIT_STATUS_ENABLED, .enabled = enabled };

	CHECK_EQ(tell_audit(AUDIT_SET, &status, sizeof(status)), 0);
}

static int change_audit_rule(uint16_t change)
{
	struct audit_rule_data rule = { .flags = AUDIT_FILTER_EXIT, .action = AUDIT_ALWAYS };

	rule.mask[AUDIT_WORD(SYS_rmdir)] = AUDIT_BIT(SYS_rmdir);
	return tell_audit(change, &rule, sizeof(rule));
}

static void add_audit_rule(void)
{
	CHECK_EQ(change_audit_rule(AUDIT_ADD_RULE), 0);
}

static void check_audit_trail(void)
{
	const struct sockaddr_nl readers = { .nl_family = AF_NETLINK,
					     .nl_groups = AUDIT_NLGRP_READLOG };
	const int log = MUST(socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT));
	char watched[64], last[64];
	int records = 0;

	MUST(bind(log, (const struct sockaddr *)&readers, sizeof(readers)));
	run_observed(add_audit_rule, "audit");
	/* A direct call, whose record ends the trail. */
	CHECK_EQ(OR_ERRNO(rmdir(".")), -EINVAL);

	snprintf(watched, sizeof(watched), "syscall=%d success=no exit=%d ", SYS_rmdir, -ENOENT);
	snprintf(last, sizeof(last), "syscall=%d success=no exit=%d ", SYS_rmdir, -EINVAL);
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

/* Only a process made after audit is enabled is audited. And no failure may leave a rule. */
static void with_audit(void (*check)(void))
{
	enable_audit(true);

	const int status = wait_status(SPAWN(alarm(PATIENCE_MS / 1000); check()));

	change_audit_rule(AUDIT_DEL_RULE);
	enable_audit(false);
	CHECK_EQ(status, 0);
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

#define TRACEPOINT "tracefs/events/syscalls/sys_enter_rmdir/enable"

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

CASE(user_dispatch_closes_the_gate, ON_PATHS)
{
	static char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
	struct raw_batch batch;

	raw_batch_init(&batch, raw_open(), case_backend, 1);
	RAW_ADD(&batch, SYS_mkdir, (uintptr_t) "ran", 0700);
	MUST(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector));
	CHECK_EQ(raw_run(&batch), 0);
	CHECK_EQ(batch.submission->progress.state, BATCHDEV_STATE_DECLINED);
	CHECK_EQ(batch.submission->progress.gate, BATCHDEV_GATE_OTHER);
	CHECK(!file_exists("ran"));
}
