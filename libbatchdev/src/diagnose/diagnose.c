// SPDX-License-Identifier: MIT
/* Tracing a missing or refused device to its cause, with no privilege. */

#include <batchdev/diagnose.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "run/run.h"

#define DEVICE_PATH "/dev/batch"
#define GROUP_NAME "batch"

/* The inode number of the machine's own PID namespace, which the kernel fixes. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU

/* Room for a user's or a group's record, with its members. */
#define RECORD_SIZE (1 << 20)

enum search {
	UNREADABLE,
	ABSENT,
	FOUND
};

static enum search search_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	enum search outcome = ABSENT;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return UNREADABLE;
	while (outcome == ABSENT && getline(&line, &size, file) >= 0) {
		if (strstr(line, text))
			outcome = FOUND;
	}
	if (ferror(file))
		outcome = UNREADABLE;
	free(line);
	fclose(file);
	return outcome;
}

static bool in_container(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino != INITIAL_PID_NAMESPACE;
}

static bool under_seccomp(void)
{
	return bd_reason_of_refusal() == BATCHDEV_REASON_SECCOMP;
}

static bool module_is_installed(const struct utsname *kernel)
{
	char index[PATH_MAX];

	snprintf(index, sizeof(index), "/lib/modules/%s/modules.dep", kernel->release);
	return search_file(index, "/batchdev.ko") == FOUND;
}

static bool kernel_lacks(const char *symbol_line_end)
{
	return search_file("/proc/kallsyms", symbol_line_end) == ABSENT;
}

static bool signatures_are_enforced(void)
{
	return search_file("/sys/module/module/parameters/sig_enforce", "Y") == FOUND ||
	       search_file("/sys/kernel/security/lockdown", "[none]") == ABSENT;
}

static enum batchdev_reason explain_missing(void)
{
	struct utsname kernel;

	if (uname(&kernel))
		return BATCHDEV_REASON_NO_DEVICE;
	if (strcmp(kernel.machine, "x86_64") != 0)
		return BATCHDEV_REASON_UNSUPPORTED;
	/* The kernel makes the node itself, so a loaded driver without one means a private /dev. */
	if (in_container() || !access("/sys/class/misc/batch", F_OK))
		return BATCHDEV_REASON_CONTAINER;
	if (kernel_lacks(" x64_sys_call\n") || kernel_lacks(" register_kprobe\n"))
		return BATCHDEV_REASON_UNSUPPORTED;
	if (!module_is_installed(&kernel))
		return BATCHDEV_REASON_NOT_INSTALLED;
	return signatures_are_enforced() ? BATCHDEV_REASON_UNSIGNED : BATCHDEV_REASON_NOT_LOADED;
}

static bool next_login_has_group(gid_t gid, char *record)
{
	struct passwd entry, *user;
	int count = NGROUPS_MAX;

	if (getpwuid_r(geteuid(), &entry, record, RECORD_SIZE, &user) || !user)
		return false;

	gid_t *groups = calloc(count, sizeof(*groups));
	bool found = false;

	if (groups && getgrouplist(user->pw_name, user->pw_gid, groups, &count) >= 0) {
		for (int i = 0; i < count; i++)
			found |= groups[i] == gid;
	}
	free(groups);
	return found;
}

static enum batchdev_reason explain_group(const struct stat *node, char *record)
{
	const mode_t group_access = S_IRGRP | S_IWGRP;
	struct group entry, *group;

	if (getgrnam_r(GROUP_NAME, &entry, record, RECORD_SIZE, &group))
		return BATCHDEV_REASON_PERMISSION;
	if (!group || group->gr_gid != node->st_gid ||
	    (node->st_mode & group_access) != group_access)
		return BATCHDEV_REASON_NO_UDEV_RULE;
	if (getegid() == node->st_gid || group_member(node->st_gid))
		return BATCHDEV_REASON_PERMISSION;
	return next_login_has_group(node->st_gid, record) ? BATCHDEV_REASON_NEEDS_LOGIN
							  : BATCHDEV_REASON_NOT_IN_GROUP;
}

static enum batchdev_reason explain_refused(void)
{
	const int denial = faccessat(AT_FDCWD, DEVICE_PATH, R_OK | W_OK, AT_EACCESS) ? errno : 0;
	struct stat node;

	if (!denial && under_seccomp())
		return BATCHDEV_REASON_SECCOMP;
	/* EPERM is a device cgroup's answer. */
	if (denial == EPERM || in_container())
		return BATCHDEV_REASON_CONTAINER;
	if (denial != EACCES || stat(DEVICE_PATH, &node))
		return BATCHDEV_REASON_PERMISSION;

	char *record = malloc(RECORD_SIZE);
	const enum batchdev_reason reason =
		record ? explain_group(&node, record) : BATCHDEV_REASON_PERMISSION;

	free(record);
	return reason;
}

enum batchdev_reason batchdev_diagnose(enum batchdev_backend wanted)
{
	enum batchdev_reason reason;

	batchdev_probe(wanted, &reason);
	switch (reason) {
	case BATCHDEV_REASON_NO_DEVICE:
		return explain_missing();
	case BATCHDEV_REASON_PERMISSION:
		return explain_refused();
	case BATCHDEV_REASON_ABI_MISMATCH:
	case BATCHDEV_REASON_DEVICE_ERROR:
		/* A filter can answer with any errno, and would keep the driver out anyway. */
		return under_seccomp() ? BATCHDEV_REASON_SECCOMP : reason;
	default:
		return reason;
	}
}
