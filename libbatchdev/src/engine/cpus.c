// SPDX-License-Identifier: MIT

#include "cpus.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "executor.h"

#define CGROUPS "/sys/fs/cgroup/"

/* Empty if it can't be read. */
static void read_text(const char *path, char *text, size_t capacity)
{
	const long fd = bd_syscall3(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
	const long size = fd < 0 ? 0 : bd_syscall3(SYS_read, fd, (long)text, (long)capacity - 1);

	text[size < 0 ? 0 : size] = '\0';
	bd_close((int)fd);
}

/* The number that the file begins with, or 0. *second is the one after it. */
static long read_numbers(const char *hierarchy, const char *group, const char *name, long *second)
{
	char path[PATH_MAX], text[64] = "", *rest;

	if (snprintf(path, sizeof(path), CGROUPS "%s%s/%s", hierarchy, group, name) < PATH_MAX)
		read_text(path, text, sizeof(text));

	const long first = strtol(text, &rest, 10);

	*second = strtol(rest, NULL, 10);
	return first;
}

/* Version 1 of cgroups has a named hierarchy, and two files for what version 2 has in one. */
static size_t quota_of(const char *hierarchy, const char *group)
{
	long period, unused;
	const long quota = read_numbers(hierarchy, group,
					*hierarchy ? "cpu.cfs_quota_us" : "cpu.max", &period);

	if (quota > 0 && *hierarchy)
		period = read_numbers(hierarchy, group, "cpu.cfs_period_us", &unused);
	return quota > 0 && period > 0 ? (size_t)((quota + period - 1) / period) : SIZE_MAX;
}

/* An ancestor's quota binds too. In a container, the top may be all that is mounted. */
static size_t least_quota_above(const char *hierarchy, char *group)
{
	size_t least = SIZE_MAX;

	for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
		*end = '\0';
		least = bd_min(least, quota_of(hierarchy, group));
	}
	return least;
}

static bool lists_cpu(const char *controllers)
{
	for (const char *at = controllers; (at = strstr(at, "cpu")); at++) {
		if ((at == controllers || at[-1] == ',') && (!at[3] || at[3] == ','))
			return true;
	}
	return false;
}

/* Each line is ID:CONTROLLERS:GROUP. The one for version 2 lists none. */
static size_t least_quota(void)
{
	char text[PATH_MAX], *rest = text;
	size_t least = SIZE_MAX;

	read_text("/proc/self/cgroup", text, sizeof(text));
	while (rest) {
		char *group = strsep(&rest, "\n");
		const char *controllers = strsep(&group, ":") ? strsep(&group, ":") : NULL;

		if (!group)
			continue;
		if (!*controllers)
			least = least_quota_above("", group);
		else if (lists_cpu(controllers))
			return least_quota_above(access(CGROUPS "cpu", F_OK) ? controllers : "cpu",
						 group);
	}
	return least;
}

unsigned int bd_usable_cpus(void)
{
	cpu_set_t allowed;
	/* It fails only where there are more CPUs than the set has bits. */
	const unsigned int count =
		sched_getaffinity(0, sizeof(allowed), &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);

	/* No quota is less than one, and finding them takes a dozen calls. */
	return count == 1 ? 1 : bd_min(count, least_quota());
}
