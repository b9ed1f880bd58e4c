// SPDX-License-Identifier: MIT

#include "observers.h"

#include <linux/audit.h>
#include <linux/netlink.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "process.h"

static pid_t strace;

void attach_strace(const char *calls)
{
	char target[16], line[256];
	int messages[2];

	snprintf(target, sizeof(target), "%d", getpid());
	MUST(pipe(messages));
	/* Fails where there is no Yama to satisfy. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	strace = SPAWN(dup2(messages[1], STDERR_FILENO); MUST(execlp(
		"strace", "strace", "-f", "-otrace", "-e", calls, "-p", target, NULL)));
	close(messages[1]);
	CHECK(fgets(line, sizeof(line), fdopen(messages[0], "r")));
	if (!strstr(line, "attached"))
		FAIL("%s", line);
}

void detach_strace(void)
{
	MUST(kill(strace, SIGTERM));
	wait_status(strace);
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

/* Shared, so that the parent can delete what its child added. */
static struct audit_rule_data *rule;

void audit_calls(const int *numbers, size_t count)
{
	*rule = (struct audit_rule_data){ .flags = AUDIT_FILTER_EXIT, .action = AUDIT_ALWAYS };
	for (size_t i = 0; i < count; i++)
		rule->mask[AUDIT_WORD(numbers[i])] |= AUDIT_BIT(numbers[i]);
	CHECK_EQ(tell_audit(AUDIT_ADD_RULE, rule, sizeof(*rule)), 0);
}

int open_audit_log(void)
{
	const struct sockaddr_nl readers = { .nl_family = AF_NETLINK,
					     .nl_groups = AUDIT_NLGRP_READLOG };
	const int log = MUST(socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT));
	const int room = 8 << 20;

	MUST(setsockopt(log, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	MUST(bind(log, (const struct sockaddr *)&readers, sizeof(readers)));
	return log;
}

/*
 * Once audit has been on, the kernel marks each new task for it until the next boot. That would
 * keep every later test off the gate's quick path, so this rule stands between uses.
 */
static const struct audit_rule_data mark_no_task = { .flags = AUDIT_FILTER_TASK,
						     .action = AUDIT_NEVER };

void with_audit(void (*check)(void))
{
	rule = shared_memory(sizeof(*rule));
	tell_audit(AUDIT_DEL_RULE, &mark_no_task, sizeof(mark_no_task));
	enable_audit(true);

	const int status = wait_status(SPAWN(alarm(PATIENCE_MS / 1000); check()));

	if (rule->action)
		tell_audit(AUDIT_DEL_RULE, rule, sizeof(*rule));
	enable_audit(false);
	CHECK_EQ(tell_audit(AUDIT_ADD_RULE, &mark_no_task, sizeof(mark_no_task)), 0);
	CHECK_EQ(status, 0);
}
