/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Which calls a thread's seccomp filters allow whatever the arguments. The kernel works
 * that out as a filter is attached, and runs no filter for those calls.
 */
#ifndef BD_FILTER_H
#define BD_FILTER_H

#include <linux/bitops.h>
#include <linux/nospec.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/unistd.h>

/* The start of the kernel's private struct seccomp_filter. bd_filter_prove() checks it. */
struct bd_filter {
	refcount_t refs;
	refcount_t users;
	bool log;
	bool wait_killable_recv;
	DECLARE_BITMAP(allow_native, NR_syscalls);
};

/* Another thread's TSYNC can replace it, but only by one that keeps it alive. */
static __always_inline const struct bd_filter *bd_filter_current(void)
{
#ifdef CONFIG_SECCOMP_FILTER
	return (const struct bd_filter *)READ_ONCE(current->seccomp.filter);
#else
	return NULL;
#endif
}

/* Only after bd_filter_is_readable(), in the same system call. */
static __always_inline bool bd_filter_allows(unsigned long nr)
{
	return likely(nr < NR_syscalls) &&
	       test_bit(array_index_nospec(nr, NR_syscalls), bd_filter_current()->allow_native);
}

void bd_filter_init(int error);
bool bd_filter_is_enabled(void);
bool bd_filter_is_readable(void);

#endif
