/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The class of every system call, for the driver and the library alike. */
#ifndef BD_CALL_TABLE_H
#define BD_CALL_TABLE_H

#include <asm/unistd.h>

enum bd_call_class {
	/*
	 * The caller makes these itself. They use the real registers or change how
	 * the thread enters the kernel: ptrace, prctl, seccomp, rseq, modify_ldt,
	 * arch_prctl, iopl, ioperm, io_uring_*, unshare, setns, reboot, and the
	 * module and kexec calls. So too any number that is not listed below.
	 */
	BD_CALL_HANDED_BACK,
	BD_CALL_RUN,
	/* These do not return once, to the place they were called from: -ENOSYS. */
	BD_CALL_REFUSED,
	/* These run too, and the driver has a short path for some of their uses. */
	BD_CALL_SHORT,
};

/* A power of two, so that a mask bounds an index even under speculation. */
#ifdef __mips__
#define BD_CALL_TABLE_SIZE 8192
#else
#define BD_CALL_TABLE_SIZE 512
#endif

#define BD_RUN(name) [__NR_##name] = BD_CALL_RUN
#define BD_SHORT(name) [__NR_##name] = BD_CALL_SHORT
#define BD_REFUSE(name) [__NR_##name] = BD_CALL_REFUSED

/* clang-format off */
static const unsigned char bd_call_classes[BD_CALL_TABLE_SIZE] = {
	BD_REFUSE(clone), BD_REFUSE(clone3), BD_REFUSE(execve), BD_REFUSE(execveat),
	BD_REFUSE(exit), BD_REFUSE(exit_group), BD_REFUSE(rt_sigreturn),
	BD_REFUSE(restart_syscall),
#ifdef __NR_fork
	BD_REFUSE(fork),
#endif
#ifdef __NR_vfork
	BD_REFUSE(vfork),
#endif

/* Only where the driver runs: a call is listed once its handler there has been read. */
#if defined(__x86_64__) || defined(__aarch64__)
	/* By number, as the running kernel can be newer than the headers. */
	[471] = BD_CALL_REFUSED, /* rseq_slice_yield */

	BD_RUN(read), BD_RUN(write), BD_RUN(close), BD_RUN(fstat), BD_RUN(lseek), BD_RUN(mmap),
	BD_RUN(mprotect), BD_RUN(munmap), BD_RUN(brk), BD_RUN(rt_sigaction), BD_RUN(rt_sigprocmask),
	BD_RUN(ioctl), BD_RUN(pread64), BD_RUN(pwrite64), BD_RUN(readv), BD_RUN(writev),
	BD_RUN(sched_yield), BD_RUN(mremap), BD_RUN(msync), BD_RUN(mincore), BD_RUN(madvise),
	BD_RUN(shmget), BD_RUN(shmat), BD_RUN(shmctl), BD_RUN(dup), BD_RUN(nanosleep),
	BD_RUN(getitimer), BD_RUN(setitimer), BD_RUN(getpid), BD_RUN(sendfile), BD_RUN(socket),
	BD_RUN(connect), BD_RUN(accept), BD_RUN(sendto), BD_RUN(recvfrom), BD_RUN(sendmsg),
	BD_RUN(recvmsg), BD_RUN(shutdown), BD_RUN(bind), BD_RUN(listen), BD_RUN(getsockname),
	BD_RUN(getpeername), BD_RUN(socketpair), BD_RUN(setsockopt), BD_RUN(getsockopt),
	BD_RUN(wait4), BD_RUN(kill), BD_RUN(uname), BD_RUN(semget), BD_RUN(semop), BD_RUN(semctl),
	BD_RUN(shmdt), BD_RUN(msgget), BD_RUN(msgsnd), BD_RUN(msgrcv), BD_RUN(msgctl),
	BD_RUN(fcntl), BD_RUN(flock), BD_RUN(fsync), BD_RUN(fdatasync), BD_RUN(truncate),
	BD_RUN(ftruncate), BD_RUN(getcwd), BD_RUN(chdir), BD_RUN(fchdir), BD_RUN(fchmod),
	BD_RUN(fchown), BD_RUN(umask), BD_RUN(gettimeofday), BD_RUN(getrlimit), BD_RUN(getrusage),
	BD_RUN(sysinfo), BD_RUN(times), BD_RUN(getuid), BD_RUN(syslog), BD_RUN(getgid),
	BD_RUN(setuid), BD_RUN(setgid), BD_RUN(geteuid), BD_RUN(getegid), BD_RUN(setpgid),
	BD_RUN(getppid), BD_RUN(setsid), BD_RUN(setreuid), BD_RUN(setregid), BD_RUN(getgroups),
	BD_RUN(setgroups), BD_RUN(setresuid), BD_RUN(getresuid), BD_RUN(setresgid),
	BD_RUN(getresgid), BD_RUN(getpgid), BD_RUN(setfsuid), BD_RUN(setfsgid), BD_RUN(getsid),
	BD_RUN(capget), BD_RUN(capset), BD_RUN(rt_sigpending), BD_RUN(rt_sigtimedwait),
	BD_RUN(rt_sigqueueinfo), BD_RUN(rt_sigsuspend), BD_RUN(sigaltstack), BD_RUN(personality),
	BD_RUN(statfs), BD_RUN(fstatfs), BD_RUN(getpriority), BD_RUN(setpriority),
	BD_RUN(sched_setparam), BD_RUN(sched_getparam), BD_RUN(sched_setscheduler),
	BD_RUN(sched_getscheduler), BD_RUN(sched_get_priority_max), BD_RUN(sched_get_priority_min),
	BD_RUN(sched_rr_get_interval), BD_RUN(mlock), BD_RUN(munlock), BD_RUN(mlockall),
	BD_RUN(munlockall), BD_RUN(vhangup), BD_RUN(pivot_root), BD_RUN(adjtimex),
	BD_RUN(setrlimit), BD_RUN(chroot), BD_RUN(sync), BD_RUN(acct), BD_RUN(settimeofday),
	BD_RUN(mount), BD_RUN(umount2), BD_RUN(swapon), BD_RUN(swapoff), BD_RUN(sethostname),
	BD_RUN(setdomainname), BD_RUN(quotactl), BD_RUN(nfsservctl), BD_RUN(gettid),
	BD_RUN(readahead), BD_RUN(setxattr), BD_RUN(lsetxattr), BD_RUN(fsetxattr), BD_RUN(getxattr),
	BD_RUN(lgetxattr), BD_RUN(fgetxattr), BD_RUN(listxattr), BD_RUN(llistxattr),
	BD_RUN(flistxattr), BD_RUN(removexattr), BD_RUN(lremovexattr), BD_RUN(fremovexattr),
	BD_RUN(tkill), BD_RUN(futex), BD_RUN(sched_setaffinity), BD_RUN(sched_getaffinity),
	BD_RUN(io_setup), BD_RUN(io_destroy), BD_RUN(io_getevents), BD_RUN(io_submit),
	BD_RUN(io_cancel), BD_RUN(lookup_dcookie), BD_RUN(remap_file_pages), BD_RUN(getdents64),
	BD_RUN(set_tid_address), BD_RUN(semtimedop), BD_RUN(fadvise64), BD_RUN(timer_create),
	BD_RUN(timer_settime), BD_RUN(timer_gettime), BD_RUN(timer_getoverrun),
	BD_RUN(timer_delete), BD_RUN(clock_settime), BD_RUN(clock_gettime), BD_RUN(clock_getres),
	BD_RUN(clock_nanosleep), BD_RUN(epoll_ctl), BD_RUN(tgkill), BD_RUN(mbind),
	BD_RUN(set_mempolicy), BD_RUN(get_mempolicy), BD_RUN(mq_open), BD_RUN(mq_unlink),
	BD_RUN(mq_timedsend), BD_RUN(mq_timedreceive), BD_RUN(mq_notify), BD_RUN(mq_getsetattr),
	BD_RUN(waitid), BD_RUN(add_key), BD_RUN(request_key), BD_RUN(keyctl), BD_RUN(ioprio_set),
	BD_RUN(ioprio_get), BD_RUN(inotify_add_watch), BD_RUN(inotify_rm_watch),
	BD_RUN(migrate_pages), BD_SHORT(openat), BD_RUN(mkdirat), BD_RUN(mknodat), BD_RUN(fchownat),
	BD_SHORT(newfstatat), BD_RUN(unlinkat), BD_RUN(renameat), BD_RUN(linkat), BD_RUN(symlinkat),
	BD_SHORT(readlinkat), BD_RUN(fchmodat), BD_SHORT(faccessat), BD_RUN(pselect6),
	BD_RUN(ppoll), BD_RUN(set_robust_list), BD_RUN(get_robust_list), BD_RUN(splice), BD_RUN(tee),
	BD_RUN(sync_file_range), BD_RUN(vmsplice), BD_RUN(move_pages), BD_RUN(utimensat),
	BD_RUN(epoll_pwait), BD_RUN(timerfd_create), BD_RUN(fallocate), BD_RUN(timerfd_settime),
	BD_RUN(timerfd_gettime), BD_RUN(accept4), BD_RUN(signalfd4), BD_RUN(eventfd2),
	BD_RUN(epoll_create1), BD_RUN(dup3), BD_RUN(pipe2), BD_RUN(inotify_init1), BD_RUN(preadv),
	BD_RUN(pwritev), BD_RUN(rt_tgsigqueueinfo), BD_RUN(perf_event_open), BD_RUN(recvmmsg),
	BD_RUN(fanotify_init), BD_RUN(fanotify_mark), BD_RUN(prlimit64), BD_RUN(name_to_handle_at),
	BD_RUN(open_by_handle_at), BD_RUN(clock_adjtime), BD_RUN(syncfs), BD_RUN(sendmmsg),
	BD_RUN(getcpu), BD_RUN(process_vm_readv), BD_RUN(process_vm_writev), BD_RUN(kcmp),
	BD_RUN(sched_setattr), BD_RUN(sched_getattr), BD_RUN(renameat2), BD_RUN(getrandom),
	BD_RUN(memfd_create), BD_RUN(bpf), BD_RUN(userfaultfd), BD_RUN(membarrier), BD_RUN(mlock2),
	BD_RUN(copy_file_range), BD_RUN(preadv2), BD_RUN(pwritev2), BD_RUN(pkey_mprotect),
	BD_RUN(pkey_free), BD_RUN(statx), BD_RUN(io_pgetevents), BD_RUN(pidfd_send_signal),
	BD_RUN(open_tree), BD_RUN(move_mount), BD_RUN(fsopen), BD_RUN(fsconfig), BD_RUN(fsmount),
	BD_RUN(fspick), BD_RUN(pidfd_open), BD_RUN(close_range), BD_RUN(openat2),
	BD_RUN(pidfd_getfd), BD_SHORT(faccessat2), BD_RUN(process_madvise), BD_RUN(epoll_pwait2),
	BD_RUN(mount_setattr), BD_RUN(quotactl_fd), BD_RUN(landlock_create_ruleset),
	BD_RUN(landlock_add_rule), BD_RUN(landlock_restrict_self), BD_RUN(memfd_secret),
	BD_RUN(process_mrelease), BD_RUN(futex_waitv), BD_RUN(set_mempolicy_home_node),
#ifdef __NR_cachestat
	BD_RUN(cachestat),
#endif
#ifdef __NR_fchmodat2
	BD_RUN(fchmodat2),
#endif
#ifdef __NR_futex_requeue
	BD_RUN(futex_wake), BD_RUN(futex_wait), BD_RUN(futex_requeue),
#endif
#ifdef __NR_lsm_list_modules
	BD_RUN(statmount), BD_RUN(listmount), BD_RUN(lsm_get_self_attr), BD_RUN(lsm_set_self_attr),
	BD_RUN(lsm_list_modules),
#endif
#ifdef __NR_mseal
	BD_RUN(mseal),
#endif
#endif /* __x86_64__ || __aarch64__ */

#ifdef __x86_64__
	[335] = BD_CALL_REFUSED, /* uretprobe */
	[336] = BD_CALL_REFUSED, /* uprobe */

	/* Old calls, which arm64 never had. */
	BD_RUN(open), BD_RUN(stat), BD_RUN(lstat), BD_RUN(poll), BD_RUN(access), BD_RUN(pipe),
	BD_RUN(select), BD_RUN(dup2), BD_RUN(pause), BD_RUN(alarm), BD_RUN(getdents),
	BD_RUN(rename), BD_RUN(mkdir), BD_RUN(rmdir), BD_RUN(creat), BD_RUN(link), BD_RUN(unlink),
	BD_RUN(symlink), BD_RUN(readlink), BD_RUN(chmod), BD_RUN(chown), BD_RUN(lchown),
	BD_RUN(getpgrp), BD_RUN(utime), BD_RUN(mknod), BD_RUN(uselib), BD_RUN(ustat), BD_RUN(sysfs),
	BD_RUN(_sysctl), BD_RUN(create_module), BD_RUN(get_kernel_syms), BD_RUN(query_module),
	BD_RUN(getpmsg), BD_RUN(putpmsg), BD_RUN(afs_syscall), BD_RUN(tuxcall), BD_RUN(security),
	BD_RUN(time), BD_RUN(set_thread_area), BD_RUN(get_thread_area), BD_RUN(epoll_create),
	BD_RUN(epoll_ctl_old), BD_RUN(epoll_wait_old), BD_RUN(epoll_wait), BD_RUN(utimes),
	BD_RUN(vserver), BD_RUN(inotify_init), BD_RUN(futimesat), BD_RUN(signalfd), BD_RUN(eventfd),

	/*
	 * arm64 hands these back. Its pkey_alloc writes POR_EL0 and leaves it to the
	 * return to user space to put that in force. Its map_shadow_stack is newer
	 * than the kernel that it is tested on.
	 */
	BD_RUN(pkey_alloc),
#ifdef __NR_map_shadow_stack
	BD_RUN(map_shadow_stack),
#endif
#endif /* __x86_64__ */
};

/* clang-format on */

#undef BD_RUN
#undef BD_REFUSE

static inline _Bool bd_call_class_runs(enum bd_call_class class)
{
	return class == BD_CALL_RUN || class == BD_CALL_SHORT;
}

/* For a number below BD_CALL_TABLE_SIZE. */
static inline _Bool bd_call_runs(unsigned int nr)
{
	return bd_call_class_runs(bd_call_classes[nr]);
}

#endif
