// SPDX-License-Identifier: MIT

#include "cpus.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lane.h"

#define CGROUPS "/sys/fs/cgroup"
#define UNIFIED "0::/"

/* Empty if it can't be read. */
static void read_text(const char *path, char *text, size_t room)
{
	const long fd = bd_syscall3(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
	const long size = fd < 0 ? 0 : bd_syscall3(SYS_read, fd, (long)text, (long)room - 1);

	text[size < 0 ? 0 : size] = '\0';
	if (fd >= 0)
		bd_close((int)fd);
}

static size_t quota_of(const char *group)
{
	char path[sizeof(CGROUPS "/cpu.max") + PATH_MAX], text[64], *rest;

	snprintf(path, sizeof(path), CGROUPS "%s/cpu.max", group);
	read_text(path, text, sizeof(text));

	const unsigned long quota = strtoul(text, &rest, 10), period = strtoul(rest, NULL, 10);

	return quota && period ? (quota + period - 1) / period : SIZE_MAX;
}

/* An ancestor's quota binds too. */
static size_t least_quota(void)
{
	char groups[PATH_MAX];

	read_text("/proc/self/cgroup", groups, sizeof(groups));

	char *line = strstr(groups, UNIFIED);

	if (!line)
		return SIZE_MAX;

	char *group = strchr(line, '/');
	size_t least = SIZE_MAX;

	for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
		*end = '\0';
		least = bd_min(least, quota_of(group));
	}
	return least;
}

unsigned int bd_usable_cpus(void)
{
	cpu_set_t allowed;

	/* It fails only where there are more CPUs than the set has bits. */
	return bd_min(sched_getaffinity(0, sizeof(allowed), &allowed) ? CPU_SETSIZE
								      : CPU_COUNT(&allowed),
		      least_quota());
}
