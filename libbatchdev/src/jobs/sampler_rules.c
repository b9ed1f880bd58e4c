// SPDX-License-Identifier: MIT

#include "sampler_rules.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/budget.h"
#include "base/syscall.h"

#define MOUNTS "/proc/thread-self/mountinfo"

/*
 * Files of a process that anyone may open, and whose mode nobody can change. The open file
 * remembers only its process: each read asks afresh what the caller may see, gives the whole
 * text if that fits, and fails once the process is reaped, whoever gets its ID.
 *
 * Not so environ, maps and smaps, which stay with the program that ran at the open; mounts and
 * net/, which stay with a namespace; or io, whose owner changes. Elsewhere in /proc, and in
 * sysfs and cgroups, things are renamed or have their modes changed with no sign to a reader.
 */
static const char *const steady_names[] = {
	"cgroup",    "cmdline", "comm",	 "limits", "oom_score", "oom_score_adj",
	"schedstat", "stat",	"statm", "status", "wchan",
};

int bd_kept_file_open(struct bd_kept_file *file, const char *path)
{
	const int fd = (int)bd_syscall3(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return fd;
	if (!bd_budget_keep(fd))
		return -EMFILE;
	if (fstat(fd, &status)) {
		bd_close(fd);
		return -errno;
	}
	*file = (struct bd_kept_file){ fd, status.st_dev, status.st_ino };
	return 0;
}

void bd_kept_file_close(struct bd_kept_file *file)
{
	const int fd = file->fd;
	struct stat status;

	file->fd = -1;
	if (fd >= 0 && !fstat(fd, &status) && status.st_dev == file->device &&
	    status.st_ino == file->inode)
		bd_close(fd);
}

/* These two give the rest of text, or NULL if it begins otherwise or is NULL. */
static const char *after(const char *text, const char *start)
{
	return text && !strncmp(text, start, strlen(start)) ? text + strlen(start) : NULL;
}

static const char *after_id(const char *text)
{
	const size_t digits = text ? strspn(text, "0123456789") : 0;

	return digits ? after(text + digits, "/") : NULL;
}

/* Only as /proc/{PID,self}/[task/TID/]NAME: any other spelling may pass through a link. */
bool bd_path_may_be_held(const char *path)
{
	const char *process = after(path, "/proc/");
	const char *inside = after_id(process) ?: after(process, "self/");
	const char *name = after_id(after(inside, "task/")) ?: inside;

	for (size_t i = 0; name && i < sizeof(steady_names) / sizeof(steady_names[0]); i++) {
		if (!strcmp(name, steady_names[i]))
			return true;
	}
	return false;
}

/* Never before Linux 5.8, which does not name the mount. */
static bool is_known(const struct bd_location *place)
{
	return (place->mask & BD_LOCATION_MASK) == BD_LOCATION_MASK;
}

static bool locate(const char *path, struct bd_location *place)
{
	return !bd_syscall6(SYS_statx, AT_FDCWD, (long)path, 0, BD_LOCATION_MASK, (long)place, 0) &&
	       is_known(place);
}

/* Landlock judges only opens, and nothing tells of a new ruleset. So try one. */
static bool may_open_in_proc(void)
{
	const long fd = bd_syscall3(SYS_openat, AT_FDCWD, (long)"/proc/version", O_CLOEXEC);

	return fd >= 0 && !bd_syscall3(SYS_close, fd, 0, 0);
}

/* A remount with hidepid from another namespace does not count as a change to ours. */
static bool sees_first_process(void)
{
	return !bd_syscall6(SYS_statx, AT_FDCWD, (long)"/proc/1/stat", 0, 0,
			    (long)&(struct bd_location){ 0 }, 0);
}

/* Fill in what is cheap to learn. False if the caller is shut out of part of /proc. */
static bool look_around(struct bd_view *view)
{
	struct bd_location place = { 0 };

	if (!locate("/proc/self", &place))
		return false;
	view->proc_mount = place.mount;
	view->process = place.inode;
	view->user_namespace = locate("/proc/thread-self/ns/user", &place) ? place.inode : 0;
	return may_open_in_proc() && sees_first_process();
}

/* Under hidepid a process can vanish by changing its own IDs, and its open files still answer. */
static int judge_proc(struct bd_view *view)
{
	FILE *mounts = fopen(MOUNTS, "re");
	char *line = NULL;
	size_t capacity = 0;

	if (!mounts)
		return -errno;
	while (getline(&line, &capacity, mounts) > 0) {
		if (strtoull(line, NULL, 10) != view->proc_mount)
			continue;
		view->is_plain = strstr(line, " / /proc ") && strstr(line, " - proc ") &&
				 !strstr(line, "hidepid=");
		break;
	}
	free(line);
	(void)fclose(mounts);
	return 0;
}

void bd_view_take(struct bd_view *view)
{
	*view = BD_NO_VIEW;
	if (!look_around(view) || bd_kept_file_open(&view->mounts, MOUNTS) || judge_proc(view))
		bd_view_drop(view);
}

void bd_view_drop(struct bd_view *view)
{
	bd_kept_file_close(&view->mounts);
	*view = BD_NO_VIEW;
}

bool bd_view_is_current(const struct bd_view *view)
{
	struct pollfd change = { .fd = view->mounts.fd, .events = POLLPRI };
	struct timespec no_wait = { 0 };
	struct bd_view now;

	/* The poll comes last: in a child it would take the news from the parent. */
	return change.fd >= 0 && look_around(&now) && now.process == view->process &&
	       now.proc_mount == view->proc_mount && now.user_namespace == view->user_namespace &&
	       !bd_syscall6(SYS_ppoll, (long)&change, 1, (long)&no_wait, 0, 0, 0);
}

bool bd_view_includes(const struct bd_view *view, const struct bd_location *place)
{
	return is_known(place) && place->mount == view->proc_mount;
}
