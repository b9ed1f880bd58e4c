// SPDX-License-Identifier: MIT

#include "run_prefetcher.h"

#include <dirent.h>
#include <inttypes.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "prefetch/launch.h"
#include "prefetch/prefetch.h"

#define NAME "batchdev run"
#define STACK_SIZE (256 << 10)
#define SPARE_TASKS 512

struct spawn {
	const struct bd_run_settings *settings;
	/* The ring's descriptor, and one for the command's process. */
	int memory, pidfd;
	int result;
};

static struct bd_hint_ring *ring;

static void report(const struct bd_run_settings *settings, const struct bd_prefetch_report *result)
{
	const struct bd_tally *tally = result->tallies;
	const char *obstacle = settings->obstacle;

	if (!obstacle && !ring->has_programs)
		obstacle = "it loaded no library of ours, as a static or set-ID program does not";
	else if (!obstacle && !result->hints)
		obstacle = "it used no file through libc, as a Go program does not";
	if (obstacle)
		(void)fprintf(stderr, NAME ": the command could not be followed: %s\n", obstacle);
	(void)fprintf(stderr,
		      NAME ": fetched %" PRIu64 " directories (%" PRIu64 " used), %" PRIu64
			   " stats (%" PRIu64 " used) and %" PRIu64 " files (%" PRIu64
			   " used), %.1f MiB\n",
		      tally[BD_USE_LIST].fetched, tally[BD_USE_LIST].used,
		      tally[BD_USE_STAT].fetched, tally[BD_USE_STAT].used,
		      tally[BD_USE_READ].fetched, tally[BD_USE_READ].used,
		      (double)result->bytes / (1 << 20));
	if (result->rests)
		(void)fputs(NAME ": rested where all was cached already\n", stderr);
}

__attribute__((noreturn)) static void prefetch(const struct spawn *spawn)
{
	const struct bd_run_settings *settings = spawn->settings;
	struct bd_prefetch_report result = { 0 };

#ifdef M_ARENA_MAX
	/* Any thread must be able to reuse what another has freed. */
	mallopt(M_ARENA_MAX, 1);
#endif
	const int error = bd_prefetch(ring, spawn->pidfd, settings->trees, &result);

	if (settings->is_verbose && error)
		(void)fprintf(stderr, NAME ": nothing can be fetched: %s\n", strerror(-error));
	else if (settings->is_verbose && ring->magic)
		report(settings, &result);
	/* A thread that is stuck on a mount would keep it open. */
	if (settings->is_verbose)
		close(STDERR_FILENO);
	_exit(0);
}

static int leave_all_behind(const struct spawn *spawn)
{
	DIR *descriptors = opendir("/proc/self/fd");

	if (!descriptors)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(descriptors));) {
		const int fd = atoi(entry->d_name);

		if (entry->d_name[0] != '.' && fd != dirfd(descriptors) && fd != spawn->memory &&
		    fd != spawn->pidfd && !(spawn->settings->is_verbose && fd == STDERR_FILENO))
			close(fd);
	}
	closedir(descriptors);
	return setsid() < 0 || chdir("/") ? -errno : 0;
}

/* It shares our memory, and we wait for it to end. */
static int be_its_parent(void *argument)
{
	struct spawn *spawn = argument;

	spawn->result = leave_all_behind(spawn);
	if (!spawn->result) {
		const pid_t child = fork();

		if (!child)
			prefetch(spawn);
		spawn->result = child < 0 ? -errno : child;
	}
	_exit(0);
}

/* Returns the prefetcher's process ID. Its parent ends at once, and sends no SIGCHLD. */
static int start(struct spawn *spawn)
{
	static _Alignas(16) char stack[STACK_SIZE];
	int is_subreaper = 0;

	/* The command must not adopt the orphan. */
	prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
	prctl(PR_SET_CHILD_SUBREAPER, 0);

	const pid_t child =
		clone(be_its_parent, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, spawn);

	if (child < 0)
		spawn->result = -errno;
	else
		waitpid(child, NULL, __WALL);
	prctl(PR_SET_CHILD_SUBREAPER, is_subreaper);
	return spawn->result;
}

/* -1 if the control group has no such number. */
static long read_number(const char *top, const char *group, const char *name)
{
	char *path, text[24] = { 0 }, *end;

	if (asprintf(&path, "/sys/fs/cgroup%s%s/pids.%s", top, group, name) < 0)
		return -1;
	bd_read_start(path, text, sizeof(text) - 1);
	free(path);

	const long number = strtol(text, &end, 10);

	return end == text ? -1 : number;
}

/* The limits of the groups above it hold too. */
static bool group_has_room(const char *top, char *group)
{
	for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
		*slash = '\0';

		const long most = read_number(top, group, "max");

		if (most >= 0 && most - read_number(top, group, "current") < SPARE_TASKS)
			return false;
	}
	return true;
}

/* Our threads count against the command's limits. Any task of the system may be this user's. */
static bool has_tasks_to_spare(void)
{
	static char groups[PATH_MAX];
	struct rlimit limit;
	struct sysinfo system;

	if (!getrlimit(RLIMIT_NPROC, &limit) && !sysinfo(&system) &&
	    limit.rlim_cur < (rlim_t)system.procs + SPARE_TASKS)
		return false;
	bd_read_start("/proc/self/cgroup", groups, sizeof(groups) - 1);
	for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
		char *old = strstr(line, ":pids:");

		if (old ? !group_has_room("/pids", old + strlen(":pids:"))
			: !strncmp(line, "0::", 3) && !group_has_room("", line + 3))
			return false;
	}
	return true;
}

static int make_ring(int memory, struct stat *status)
{
	struct rlimit limit;

	/* Going past it would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < sizeof(*ring))
		return -EFBIG;
	/* Sealed, or the command could shrink it under the prefetcher. */
	if (ftruncate(memory, sizeof(*ring)) || fstat(memory, status) ||
	    fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	if (ring == MAP_FAILED)
		return -errno;
	ring->magic = BD_RING_MAGIC;
	ring->command = getpid();
	return 0;
}

/* Our descriptors close when the command starts. */
int bd_start_prefetcher(struct bd_run_settings *settings, char name[BD_RING_NAME_SIZE])
{
	struct stat status = { 0 };

	/* If it is closed, one of ours may get its number. */
	settings->is_verbose &= fcntl(STDERR_FILENO, F_GETFD) >= 0;
	/* The first process of a container would be given the prefetcher as a child. */
	if (getpid() == 1)
		return -ECHILD;
	if (!has_tasks_to_spare())
		return -EAGAIN;
	/* Where the call exists, it refuses these arguments with EINVAL. */
	if (bd_syscall6(SYS_openat2, 0, 0, 0, 0, 0, 0) != -EINVAL)
		return -ENOSYS;

	const int pidfd = (int)bd_syscall3(SYS_pidfd_open, getpid(), 0, 0);

	if (pidfd < 0)
		return pidfd;

	const int memory = memfd_create(NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (memory < 0)
		return -errno;

	const int owner = make_ring(memory, &status)
				  ?: start(&(struct spawn){ settings, memory, pidfd, -ECHILD });

	if (owner < 0)
		return owner;
	(void)snprintf(name, BD_RING_NAME_SIZE, "%ld:%" PRIu64 ":/proc/%d/fd/%d",
		       bd_count_filters(), (uint64_t)status.st_ino, owner, memory);
	return 0;
}

void bd_silence_prefetcher(void)
{
	ring->magic = 0;
}
