// SPDX-License-Identifier: MIT
/* Tracing a missing or refused device to its cause, with no privilege. */

#include <batchdev/diagnose.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/syscall.h"
#include "device/device.h"
#include "diagnose/requirements.h"
#include "diagnose/search.h"
#include "run/backends.h"
#include "run/reason.h"

#define DEVICE_PATH "/dev/batch"
#define MODULE "/sys/module/batchdev"
#define GROUP_NAME "batch"

/* The inode number of the machine's own PID namespace, which the kernel fixes. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU

/* Room for a user's or a group's record, with its members. */
#define RECORD_SIZE (1 << 20)

/* The kernel's limit. musl's NGROUPS_MAX is 32. */
#define MAX_GROUPS 65536

struct scratch {
	char record[RECORD_SIZE];
	gid_t groups[MAX_GROUPS];
};

static bool in_container(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino != INITIAL_PID_NAMESPACE;
}

static bool signatures_are_enforced(void)
{
	return bd_search_file("/sys/module/module/parameters/sig_enforce", "Y") ==
		       BD_SEARCH_FOUND ||
	       bd_search_file("/sys/kernel/security/lockdown", "[none]") == BD_SEARCH_ABSENT;
}

static enum batchdev_reason explain_missing(void)
{
	struct utsname kernel;

	if (uname(&kernel))
		return BATCHDEV_REASON_NO_DEVICE;
	if (bd_is_other_architecture(&kernel))
		return BATCHDEV_REASON_UNSUPPORTED;
	/* The kernel makes the node itself, so a loaded driver without one means a private /dev. */
	if (in_container() || !access("/sys/class/misc/batch", F_OK))
		return BATCHDEV_REASON_CONTAINER;
	if (batchdev_unmet_requirement())
		return BATCHDEV_REASON_UNSUPPORTED;
	if (!bd_search_module(kernel.release))
		return BATCHDEV_REASON_NOT_INSTALLED;
	return signatures_are_enforced() ? BATCHDEV_REASON_UNSIGNED : BATCHDEV_REASON_NOT_LOADED;
}

static bool is_among(gid_t gid, const gid_t *groups, int count)
{
	for (int i = 0; i < count; i++) {
		if (groups[i] == gid)
			return true;
	}
	return false;
}

static bool process_has_group(gid_t gid, gid_t *groups)
{
	return getegid() == gid || is_among(gid, groups, getgroups(MAX_GROUPS, groups));
}

static bool next_login_has_group(gid_t gid, struct scratch *scratch)
{
	struct passwd entry, *user;
	int count = MAX_GROUPS;

	if (getpwuid_r(geteuid(), &entry, scratch->record, RECORD_SIZE, &user) || !user)
		return false;
	return getgrouplist(user->pw_name, user->pw_gid, scratch->groups, &count) >= 0 &&
	       is_among(gid, scratch->groups, count);
}

static enum batchdev_reason explain_group(const struct stat *node, struct scratch *scratch)
{
	const mode_t group_access = S_IRGRP | S_IWGRP;
	struct group entry, *group;

	if (getgrnam_r(GROUP_NAME, &entry, scratch->record, RECORD_SIZE, &group))
		return BATCHDEV_REASON_PERMISSION;
	if (!group || group->gr_gid != node->st_gid ||
	    (node->st_mode & group_access) != group_access)
		return BATCHDEV_REASON_NO_UDEV_RULE;
	if (process_has_group(node->st_gid, scratch->groups))
		return BATCHDEV_REASON_PERMISSION;
	return next_login_has_group(node->st_gid, scratch) ? BATCHDEV_REASON_NEEDS_LOGIN
							   : BATCHDEV_REASON_NOT_IN_GROUP;
}

static int denial_of_device(void)
{
	return faccessat(AT_FDCWD, DEVICE_PATH, R_OK | W_OK, AT_EACCESS) ? errno : 0;
}

static enum batchdev_reason explain_refused(void)
{
	const int denial = denial_of_device();
	struct stat node;

	/* EPERM is a device cgroup's answer. */
	if (denial == EPERM || in_container())
		return BATCHDEV_REASON_CONTAINER;
	if (denial != EACCES || stat(DEVICE_PATH, &node))
		return BATCHDEV_REASON_PERMISSION;

	struct scratch *scratch = malloc(sizeof(*scratch));
	const enum batchdev_reason reason =
		scratch ? explain_group(&node, scratch) : BATCHDEV_REASON_PERMISSION;

	free(scratch);
	return reason;
}

/* A filter may answer with any errno. The kernel's own answers to these calls are known. */
static bool refuses_open(void)
{
	const long answer = bd_syscall3(SYS_openat, AT_FDCWD, 0, O_RDWR | O_CLOEXEC | O_NOCTTY);

	/* Newer kernels look for a free descriptor before they find fault with the name. */
	return answer != -EFAULT && answer != -EMFILE;
}

static bool refuses_ioctl(unsigned int request)
{
	return bd_syscall3(SYS_ioctl, -1, request, 0) != -EBADF;
}

/* Only the driver can tell whether write is allowed whatever its arguments. */
static bool restricts_write(void)
{
	const bd_device device = bd_device_current();

	return device && bd_device_ask(device, 0) == BATCHDEV_GATE_OPEN &&
	       bd_device_ask(device, BATCHDEV_BIND_WRITE) == BATCHDEV_GATE_SECCOMP;
}

/* Whether a filter refuses one of the calls by which that backend reaches the driver. */
static bool filter_refuses_device(enum batchdev_backend wanted)
{
	if (!bd_seccomp_is_on())
		return false;
	if ((!bd_device_current() && refuses_open()) || refuses_ioctl(BATCHDEV_IOC_BIND))
		return true;
	if (bd_backend_resolve(wanted) == BATCHDEV_BACKEND_WRITE)
		return restricts_write();
	return refuses_ioctl(BATCHDEV_IOC_RING_SETUP) || refuses_ioctl(BATCHDEV_IOC_DOORBELL);
}

/* Why the driver declines a filtered thread, or BATCHDEV_REASON_SECCOMP if that is hidden. */
static enum batchdev_reason explain_decline(void)
{
	if (bd_search_file(MODULE "/parameters/seccomp_proved", "N") == BD_SEARCH_FOUND)
		return BATCHDEV_REASON_SECCOMP_UNPROVED;
	if (bd_search_file(MODULE "/parameters/under_seccomp", "N") == BD_SEARCH_FOUND)
		return BATCHDEV_REASON_SECCOMP_OFF;
	return BATCHDEV_REASON_SECCOMP;
}

/*
 * A filter can answer with any errno, or refuse a call that the probe does not make. It is tried
 * only with calls that a batch would get as far as making, since it may kill for the others.
 */
static bool filter_is_to_blame(enum batchdev_reason probed, enum batchdev_backend wanted)
{
	switch (probed) {
	case BATCHDEV_REASON_NO_DEVICE:
	case BATCHDEV_REASON_PERMISSION:
		return !denial_of_device() && filter_refuses_device(wanted);
	case BATCHDEV_REASON_NONE:
	case BATCHDEV_REASON_SECCOMP:
	case BATCHDEV_REASON_ABI_MISMATCH:
	case BATCHDEV_REASON_DEVICE_ERROR:
		return filter_refuses_device(wanted);
	default:
		return false;
	}
}

enum batchdev_reason batchdev_diagnose(enum batchdev_backend wanted)
{
	enum batchdev_reason reason;

	batchdev_probe(wanted, &reason);
	if (filter_is_to_blame(reason, wanted))
		return BATCHDEV_REASON_SECCOMP_REFUSAL;
	switch (reason) {
	case BATCHDEV_REASON_NO_DEVICE:
		return explain_missing();
	case BATCHDEV_REASON_PERMISSION:
		return explain_refused();
	case BATCHDEV_REASON_SECCOMP:
		return explain_decline();
	default:
		return reason;
	}
}
