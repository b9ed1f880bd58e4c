// SPDX-License-Identifier: MIT
/* The switches, and what they do to a call. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "quirks.h"

#define SLOW_MICROSECONDS 20000
#define HOLD_POLL_MICROSECONDS 20000

struct quirks quirks;

static int log_fd = -1;

/* "stat" includes the look-up of each name in a path, and "open" the making of a file. */
static struct call {
	const char *name;
	int error, signal;
	long delay;
	const char *hold;
	long count, signal_at, failures;
} calls[] = {
	{ .name = "stat" },	   { .name = "readlink" }, { .name = "mkdir" },
	{ .name = "unlink" },	   { .name = "rmdir" },	   { .name = "symlink" },
	{ .name = "rename" },	   { .name = "link" },	   { .name = "chmod" },
	{ .name = "chown" },	   { .name = "truncate" }, { .name = "utimens" },
	{ .name = "open" },	   { .name = "read" },	   { .name = "write" },
	{ .name = "fsync" },	   { .name = "close" },	   { .name = "opendir" },
	{ .name = "readdir" },	   { .name = "fsyncdir" }, { .name = "statfs" },
	{ .name = "getxattr" },	   { .name = "setxattr" }, { .name = "listxattr" },
	{ .name = "removexattr" },
};

static const struct {
	const char *word;
	bool *value;
} flags[] = {
	{ "--shifting-offsets", &quirks.shifting_offsets },
	{ "--no-d-type", &quirks.no_d_type },
	{ "--own-inodes", &quirks.own_inodes },
	{ "--grow", &quirks.grow },
	{ "--fold-case", &quirks.fold_case },
	{ "--no-rename-flags", &quirks.no_rename_flags },
	{ "--cache", &quirks.cache },
	{ "--no-blocks", &quirks.no_blocks },
	{ "--false-holes", &quirks.false_holes },
	{ "--no-seek", &quirks.no_seek },
	{ "--stamp-on-close", &quirks.stamp_on_close },
	{ "--needs-trunc", &quirks.needs_trunc },
	{ "--create-then-open", &quirks.create_then_open },
};

static struct call *call_named(const char *name)
{
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
		if (!strcmp(calls[i].name, name))
			return &calls[i];
	}
	errx(2, "no call is named %s", name);
}

static void refuse_xattrs(void)
{
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
		if (strstr(calls[i].name, "xattr"))
			calls[i].error = EOPNOTSUPP;
	}
}

bool quirks_parse(const char *word)
{
	char name[16];
	int number;
	long count = 0;

	for (size_t i = 0; i < sizeof(flags) / sizeof(flags[0]); i++) {
		if (!strcmp(word, flags[i].word))
			return *flags[i].value = true;
	}
	if (!strcmp(word, "--no-xattrs")) {
		refuse_xattrs();
	} else if (sscanf(word, "--size=%ld", &quirks.size) == 1) {
		quirks.fixed_size = true;
	} else if (sscanf(word, "--mode=%o", &quirks.mode) == 1) {
		quirks.fixed_mode = true;
	} else if (sscanf(word, "--fail=%15[a-z]:%d:%ld", name, &number, &count) >= 2) {
		call_named(name)->error = number;
		call_named(name)->failures = count;
	} else if (sscanf(word, "--slow=%15s", name) == 1) {
		call_named(name)->delay = SLOW_MICROSECONDS;
	} else if (sscanf(word, "--delay=all:%ld", &count) == 1) {
		for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
			calls[i].delay = count;
	} else if (sscanf(word, "--delay=%15[a-z]:%ld", name, &count) == 2) {
		call_named(name)->delay = count;
	} else if (sscanf(word, "--hold=%15[a-z]:%n", name, &number) == 1 && strchr(word, ':')) {
		call_named(name)->hold = word + number;
	} else if (sscanf(word, "--threads=%d", &number) == 1) {
		quirks.threads = number;
	} else if (sscanf(word, "--time-step=%ld", &count) == 1) {
		quirks.time_step = count;
	} else if (sscanf(word, "--signal=%15[a-z]:%ld:%d", name, &count, &number) == 3) {
		call_named(name)->signal_at = count;
		call_named(name)->signal = number;
	} else if (!strncmp(word, "--log=", strlen("--log="))) {
		log_fd = open(word + strlen("--log="), O_WRONLY | O_CREAT | O_APPEND, 0666);
		if (log_fd < 0)
			err(1, "%s", word);
	} else {
		return false;
	}
	return true;
}

int quirks_meet(const char *name, pid_t caller)
{
	struct call *call = call_named(name);
	const long count = __atomic_add_fetch(&call->count, 1, __ATOMIC_RELAXED);

	if (log_fd >= 0)
		dprintf(log_fd, "%s\n", name);
	/* The kernel's own requests have no caller, and 0 would mean our process group. */
	if (count == call->signal_at && caller > 0)
		kill(caller, call->signal);
	if (call->delay)
		usleep(call->delay);
	while (call->hold && !access(call->hold, F_OK))
		usleep(HOLD_POLL_MICROSECONDS);
	return call->failures && count > call->failures ? 0 : -call->error;
}
