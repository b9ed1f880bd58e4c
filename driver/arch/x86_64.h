/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that the driver knows of x86-64. */
#ifndef BD_ARCH_X86_64_H
#define BD_ARCH_X86_64_H

#include <linux/nospec.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/static_call.h>
#include <linux/string.h>
#include <linux/unistd.h>

#define BD_ARCH_SIGNAL_WORK 0

/* The kernel's function that runs the handler for a call number. */
#define BD_ARCH_DISPATCH_NAME "x64_sys_call"
#define BD_ARCH_DEFINE_DISPATCH() DEFINE_STATIC_CALL_NULL(bd_dispatch, bd_dispatch_fn)
typedef long bd_dispatch_fn(const struct pt_regs *regs, unsigned int nr);
DECLARE_STATIC_CALL(bd_dispatch, bd_dispatch_fn);

static inline void bd_arch_set_dispatch(void *address)
{
	static_call_update(bd_dispatch, (bd_dispatch_fn *)address);
}

static __always_inline long bd_arch_dispatch(const struct pt_regs *regs, unsigned long nr)
{
	return static_call(bd_dispatch)(regs, nr);
}

static __always_inline void bd_arch_stop_speculation(void)
{
	barrier_nospec();
}

/* Any value but the -ENOSYS that the register holds during a system call. */
#define BD_ARCH_IN_BATCH 0x6261746368646576UL

/* Zero all that bd_arch_set_call() leaves. Whole, it would be a string store, slow to start. */
static __always_inline void bd_arch_clear_regs(struct pt_regs *regs)
{
	memset(regs, 0, offsetof(struct pt_regs, r10));
	regs->ax = 0;
	regs->cx = 0;
	memset_startat(regs, 0, ip);
}

/* Fill in a call, as its handler expects to find it. Tracing programs read the number too. */
static __always_inline void bd_arch_set_call(struct pt_regs *regs, unsigned long nr,
					     const u64 *args)
{
	regs->orig_ax = nr;
	regs->di = args[0];
	regs->si = args[1];
	regs->dx = args[2];
	regs->r10 = args[3];
	regs->r8 = args[4];
	regs->r9 = args[5];
}

static __always_inline u64 bd_arch_get_arg(const struct pt_regs *regs, unsigned int position)
{
	const u64 args[] = { regs->di, regs->si, regs->dx, regs->r10, regs->r8, regs->r9 };

	return args[position];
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
