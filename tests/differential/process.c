// SPDX-License-Identifier: MIT
/* The process itself: identity, children, limits, scheduling and credentials. */

#include <linux/capability.h>
#include <linux/ioprio.h>
#include <linux/kcmp.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "differential.h"

static pid_t child_exiting_with(int status)
{
	const pid_t child = MUST(fork());

	if (!child)
		_exit(status);
	return child;
}

SCENARIO(identity, .observe = NULL)
{
	HOLDS(VARIES(getpid) == getpid());
	HOLDS(VARIES(gettid) == gettid());
	HOLDS(VARIES(set_tid_address, NULL) == gettid());
	OK(getppid);
	OK(getpgid, 0);
	FAILS(ESRCH, getpgid, NO_PID);
	OK(getsid, 0);
	FAILS(ESRCH, getsid, NO_PID);
	OK(setpgid, 0, getpgrp());
	FAILS(EINVAL, setpgid, 0, -1);
	HOLDS(VARIES(setsid) == getsid(0));
	FAILS(EPERM, setsid);
	OK(personality, 0xffffffff);
	OK(uname, &out);
	FAILS(EFAULT, uname, NO_MEMORY);
	VARIES(sysinfo, &out);
	SEE(OUT(struct sysinfo).mem_unit);
	FAILS(EFAULT, sysinfo, NO_MEMORY);
	HOLDS(VARIES(getrandom, &out, 32, GRND_INSECURE) == 32);
	FAILS(EINVAL, getrandom, &out, 32, NO_FLAGS);
	OK(kcmp, getpid(), getpid(), KCMP_VM, 0, 0);
	FAILS(EBADF, kcmp, getpid(), getpid(), KCMP_FILE, NO_FD, NO_FD);

	const long self = OK(pidfd_open, getpid(), 0);

	OK(pidfd_getfd, self, self, 0);
	FAILS(EBADF, pidfd_getfd, self, NO_FD, 0);
}

SCENARIO(children, .observe = NULL)
{
	const pid_t first = child_exiting_with(3), second = child_exiting_with(4);

	HOLDS(VARIES(wait4, first, &out, 0, NULL) == first && WEXITSTATUS(out.ints[0]) == 3);
	FAILS(ECHILD, wait4, first, &out, 0, NULL);
	VARIES(waitid, P_PID, second, &out, WEXITED, NULL);
	HOLDS(OUT(siginfo_t).si_pid == second && OUT(siginfo_t).si_status == 4);
	FAILS(ECHILD, waitid, P_ALL, 0, NULL, WEXITED, NULL);
}

SCENARIO(limits, .observe = NULL)
{
	const struct rlimit small = { 4, 8 }, smaller = { 2, 4 }, backwards = { 8, 4 };

	OK(setrlimit, RLIMIT_MSGQUEUE, &small);
	FAILS(EINVAL, setrlimit, RLIMIT_MSGQUEUE, &backwards);
	OK(prlimit64, 0, RLIMIT_MSGQUEUE, &smaller, &out);
	FAILS(ESRCH, prlimit64, NO_PID, RLIMIT_MSGQUEUE, NULL, &out);
	OK(getrlimit, RLIMIT_MSGQUEUE, &out);
	HOLDS(OUT(struct rlimit).rlim_cur == 2);
	FAILS(EINVAL, getrlimit, NO_FLAGS, &out);
	VARIES(getrusage, RUSAGE_SELF, &out);
	OK(getrusage, RUSAGE_CHILDREN, &out);
	FAILS(EINVAL, getrusage, NO_FLAGS, &out);
}

static void observe_scheduling(void)
{
	cpu_set_t cpus;

	MUST(sched_getaffinity(0, sizeof(cpus), &cpus));
	SEE(digest(&cpus, sizeof(cpus)));
	SEE(sched_getscheduler(0));
	SEE(getpriority(PRIO_PROCESS, 0));
}

SCENARIO(scheduling, .observe = observe_scheduling)
{
	/* The first version of struct sched_attr, which the C library may or may not declare. */
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t rest[7];
	} attributes = { .size = sizeof(attributes), .policy = SCHED_OTHER, .nice = 2 };
	const struct sched_param normal = { 0 }, real_time = { 1 };
	cpu_set_t cpus = { 0 };
	int cpu = 0;

	OK(sched_yield);
	OK(setpriority, PRIO_PROCESS, 0, 1);
	FAILS(EINVAL, setpriority, NO_FLAGS, 0, 1);
	OK(getpriority, PRIO_PROCESS, 0);
	FAILS(ESRCH, getpriority, PRIO_PROCESS, NO_PID);
	OK(sched_setscheduler, 0, SCHED_BATCH, &normal);
	FAILS(EINVAL, sched_setscheduler, 0, SCHED_BATCH, &real_time);
	OK(sched_getscheduler, 0);
	FAILS(ESRCH, sched_getscheduler, NO_PID);
	OK(sched_setparam, 0, &normal);
	FAILS(EINVAL, sched_setparam, 0, &real_time);
	OK(sched_getparam, 0, &out);
	FAILS(EINVAL, sched_getparam, 0, NULL);
	OK(sched_setattr, 0, &attributes, 0);
	FAILS(EINVAL, sched_setattr, 0, &attributes, NO_FLAGS);
	OK(sched_getattr, 0, &out, sizeof(attributes), 0);
	FAILS(EINVAL, sched_getattr, 0, &out, 1, 0);
	OK(sched_get_priority_max, SCHED_FIFO);
	FAILS(EINVAL, sched_get_priority_max, NO_FLAGS);
	OK(sched_get_priority_min, SCHED_FIFO);
	FAILS(EINVAL, sched_get_priority_min, NO_FLAGS);
	VARIES(sched_rr_get_interval, 0, &out);
	FAILS(EINVAL, sched_rr_get_interval, -1, &out);
	OK(ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_CLASS_BE << IOPRIO_CLASS_SHIFT | 5);
	FAILS(EINVAL, ioprio_set, NO_FLAGS, 0, 0);
	OK(ioprio_get, IOPRIO_WHO_PROCESS, 0);
	FAILS(ESRCH, ioprio_get, IOPRIO_WHO_PROCESS, NO_PID);

	FAILS(EINVAL, sched_setaffinity, 0, sizeof(cpus), &cpus);
	FAILS(EINVAL, sched_getaffinity, 0, 1, &out);
	OK(sched_getaffinity, 0, sizeof(cpus), &cpus);
	while (!CPU_ISSET(cpu, &cpus))
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	OK(sched_setaffinity, 0, sizeof(cpus), &cpus);
	OK(getcpu, &out, NULL, NULL);
	HOLDS(out.ints[0] == cpu);
	FAILS(EFAULT, getcpu, NO_MEMORY, NULL, NULL);
}

static struct __user_cap_header_struct own_capabilities = { _LINUX_CAPABILITY_VERSION_3, 0 };

static void observe_credentials(void)
{
	struct {
		uid_t users[3];
		gid_t groups[3], more_groups[8];
		struct __user_cap_data_struct capabilities[2];
	} credentials = { 0 };

	MUST(getresuid(credentials.users, credentials.users + 1, credentials.users + 2));
	MUST(getresgid(credentials.groups, credentials.groups + 1, credentials.groups + 2));
	SEE(getgroups(COUNT_OF(credentials.more_groups), credentials.more_groups));
	MUST(syscall(SYS_capget, &own_capabilities, credentials.capabilities));
	SEE(digest(&credentials, sizeof(credentials)));
}

/* It starts as root, in a guest, and ends as nobody. */
SCENARIO(credentials, .observe = observe_credentials)
{
	struct __user_cap_data_struct capabilities[2];
	const gid_t groups[] = { 11, 12 };

	OK(capget, &own_capabilities, capabilities);
	FAILS(EFAULT, capget, &own_capabilities, NO_MEMORY);
	capabilities->effective &= ~CAP_TO_MASK(CAP_CHOWN);
	OK(capset, &own_capabilities, capabilities);
	FAILS(EPERM, fchownat, AT_FDCWD, ".", 1, 1, 0);
	OK(setgroups, 2, groups);
	OK(getgroups, 8, &out);
	FAILS(EINVAL, getgroups, 1, &out);
	OK(setgid, 1);
	OK(setregid, 2, 3);
	OK(setresgid, 4, 5, 6);
	OK(setfsgid, 7);
	OK(setfsgid, -1);
	OK(getgid);
	OK(getegid);
	OK(getresgid, &out, out.bytes + 4, out.bytes + 8);
	FAILS(EFAULT, getresgid, &out, out.bytes + 4, NO_MEMORY);
	OK(setfsuid, 1);
	FAILS(EACCES, openat, AT_FDCWD, "f", O_WRONLY | O_CREAT, 0600);
	OK(setfsuid, 0);
	OK(setreuid, 1, 0);
	OK(setresuid, 2, 0, 3);
	OK(getuid);
	OK(geteuid);
	OK(getresuid, &out, out.bytes + 4, out.bytes + 8);
	FAILS(EFAULT, getresuid, NO_MEMORY, &out, &out);
	OK(setuid, NOBODY);

	FAILS(EPERM, setuid, 0);
	FAILS(EPERM, setreuid, 0, 0);
	FAILS(EPERM, setresuid, 0, 0, 0);
	FAILS(EPERM, setgid, 0);
	FAILS(EPERM, setregid, 0, 0);
	FAILS(EPERM, setresgid, 0, 0, 0);
	FAILS(EPERM, setgroups, 2, groups);
	FAILS(EPERM, capset, &own_capabilities, capabilities);
	FAILS(EPERM, chroot, ".");
}
