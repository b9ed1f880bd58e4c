// SPDX-License-Identifier: MIT

#include "cgroup.h"

#include <stdio.h>
#include <sys/stat.h>

#include "process.h"

static pid_t creator;

const char *cgroup_file(const char *name)
{
	static char path[128];

	snprintf(path, sizeof(path), "cgroup2/case-%d/%s", creator, name);
	return path;
}

void cgroup_create(void)
{
	creator = getpid();
	mount_privately("cgroup2");
	write_text("cgroup2/cgroup.subtree_control", "+memory");
	MUST(mkdir(cgroup_file(""), 0755));
}

void cgroup_add(pid_t process)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", process);
	write_text(cgroup_file("cgroup.procs"), number);
}

void cgroup_remove(void)
{
	AWAIT(!rmdir(cgroup_file("")));
}
