// SPDX-License-Identifier: MIT
/* How many CPUs automatic threads count on, under made-up control groups. */

#include <sys/mount.h>

#include "engine/cpus.h"
#include "jobs.h"
#include "support/process.h"

static void make(const char *path, const char *text)
{
	put(&(struct batchdev_file){ path, text, strlen(text) });
}

static void pretend(const char *groups)
{
	make("tmpfs/groups", groups);
	MUST(mount("tmpfs/groups", "/proc/self/cgroup", NULL, MS_BIND, NULL));
}

CASE(quota_of_either_version_binds, ONCE_IN_GUEST)
{
	mount_privately("tmpfs");
	MUST(mount("tmpfs", "/sys/fs/cgroup", NULL, MS_BIND, NULL));
	CHECK_GE(bd_usable_cpus(), 2);

	MUST(mkdir("tmpfs/cpu,cpuacct", 0777));
	MUST(mkdir("tmpfs/cpu,cpuacct/a", 0777));
	make("tmpfs/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
	make("tmpfs/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n");
	make("tmpfs/cpu,cpuacct/a/cpu.cfs_quota_us", "-1\n");
	pretend("5:cpuset:/other\n4:cpu,cpuacct:/a/b\n0::/\n");
	CHECK_GE(bd_usable_cpus(), 2);
	make("tmpfs/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
	CHECK_EQ(bd_usable_cpus(), 1);

	MUST(mkdir("tmpfs/a", 0777));
	make("tmpfs/a/cpu.max", "max 100000\n");
	pretend("0::/a/b\n");
	CHECK_GE(bd_usable_cpus(), 2);
	make("tmpfs/a/cpu.max", "50000 100000\n");
	CHECK_EQ(bd_usable_cpus(), 1);
}
