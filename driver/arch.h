/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that the driver knows of x86-64. */
#ifndef BD_ARCH_H
#define BD_ARCH_H

#include <linux/sched/task_stack.h>
#include <linux/string.h>
#include <linux/unistd.h>

#include "symbols.h"

#if !defined(CONFIG_X86_64) || !defined(CONFIG_HAVE_STATIC_CALL)
#error "batchdev needs x86-64"
#endif

#define BD_ARCH_DISPATCH_NAME "x64_sys_call"

/* Any value but the -ENOSYS that the register holds during a system call. */
#define BD_ARCH_IN_BATCH 0x6261746368646576UL

/* Zero all that bd_arch_call() does not set. Whole, it would be a string store, slow to start. */
static __always_inline void bd_arch_clear_regs(struct pt_regs *regs)
{
	memset(regs, 0, offsetof(struct pt_regs, r10));
	regs->ax = 0;
	regs->cx = 0;
	memset_startat(regs, 0, orig_ax);
}

/* Run the kernel's handler for a call. The rest of regs is zero. */
static __always_inline long bd_arch_call(struct pt_regs *regs, unsigned long nr, const u64 *args)
{
	regs->di = args[0];
	regs->si = args[1];
	regs->dx = args[2];
	regs->r10 = args[3];
	regs->r8 = args[4];
	regs->r9 = args[5];
	return static_call(bd_dispatch)(regs, nr);
}

/*
 * The saved return register is unused until the real system call returns. That
 * makes it a mark that belongs to the task and survives sleeping.
 */
static inline bool bd_arch_in_batch(void)
{
	return current_pt_regs()->ax == BD_ARCH_IN_BATCH;
}

static inline void bd_arch_set_in_batch(bool inside)
{
	current_pt_regs()->ax = inside ? BD_ARCH_IN_BATCH : -ENOSYS;
}

/* The descriptor that the real system call, a write() or an ioctl(), was given. */
static inline unsigned int bd_arch_caller_fd(void)
{
	return current_pt_regs()->di;
}

/* If the signal code restarts the real system call, have it make one with no effect instead. */
static inline void bd_arch_disarm_restart(void)
{
	current_pt_regs()->orig_ax = __NR_getpid;
}

#endif
