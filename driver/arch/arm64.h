/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that the driver knows of arm64. */
#ifndef BD_ARCH_ARM64_H
#define BD_ARCH_ARM64_H

#include <linux/nospec.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/string.h>
#include <linux/unistd.h>

#include <asm/syscall.h>

/* Static calls are pointers here, and LTO drops the landing pad of a function that has none. */
#if defined(CONFIG_LTO) && \
	(defined(CONFIG_CFI) || defined(CONFIG_CFI_CLANG) || defined(CONFIG_ARM64_BTI_KERNEL))
#error "on arm64, batchdev can't call into a kernel that has LTO together with CFI or BTI"
#endif

#ifndef CONFIG_GENERIC_ENTRY
/* The work on the way into a call is among the thread's other flags. */
#define BD_WORK_SECCOMP _TIF_SECCOMP
#define BD_WORK_AUDIT _TIF_SYSCALL_AUDIT
#define BD_WORK_TRACER (_TIF_SYSCALL_TRACE | _TIF_SYSCALL_EMU | _TIF_SINGLESTEP)
#define BD_WORK_MASK (_TIF_SYSCALL_WORK | _TIF_SINGLESTEP)
#define BD_WORK_WORD flags
#endif

/* A failed check of a memory tag becomes a signal only at a real return. */
#define BD_ARCH_SIGNAL_WORK _TIF_MTE_ASYNC_FAULT

/* The kernel's table of handlers. It is data, so finding it takes CONFIG_KALLSYMS_ALL. */
#define BD_ARCH_DISPATCH_NAME "sys_call_table"
#define BD_ARCH_DEFINE_DISPATCH() const syscall_fn_t *bd_call_table __ro_after_init
extern const syscall_fn_t *bd_call_table;

static inline void bd_arch_set_dispatch(void *address)
{
	bd_call_table = address;
}

/* The number is one of this kernel's. */
static __always_inline long bd_arch_dispatch(const struct pt_regs *regs, unsigned long nr)
{
	return bd_call_table[array_index_nospec(nr, NR_syscalls)](regs);
}

/* barrier_nospec() does nothing here. */
static __always_inline void bd_arch_stop_speculation(void)
{
	dsb(nsh);
	isb();
}

/* Zero all that bd_arch_set_call() leaves. */
static __always_inline void bd_arch_clear_regs(struct pt_regs *regs)
{
	memset(regs, 0, sizeof(*regs));
}

/* Fill in a call. Some kernels' handlers take the first argument from orig_x0, and some from x0. */
static __always_inline void bd_arch_set_call(struct pt_regs *regs, unsigned long nr,
					     const u64 *args)
{
	regs->syscallno = nr;
	regs->orig_x0 = args[0];
	regs->regs[0] = args[0];
	regs->regs[1] = args[1];
	regs->regs[2] = args[2];
	regs->regs[3] = args[3];
	regs->regs[4] = args[4];
	regs->regs[5] = args[5];
	regs->regs[8] = nr;
}

static __always_inline u64 bd_arch_get_arg(const struct pt_regs *regs, unsigned int position)
{
	return regs->regs[position];
}

/*
 * Once the real system call has its arguments, the saved x0 is unused until it returns.
 * The caller chooses what x0 holds at first, so the mark is its difference from orig_x0.
 */
static inline bool bd_arch_in_batch(void)
{
	const struct pt_regs *regs = current_pt_regs();

	return regs->regs[0] == ~regs->orig_x0;
}

static inline void bd_arch_set_in_batch(bool inside)
{
	struct pt_regs *regs = current_pt_regs();

	regs->regs[0] = inside ? ~regs->orig_x0 : regs->orig_x0;
}

/* The descriptor that the real system call, a write() or an ioctl(), was given. */
static inline unsigned int bd_arch_caller_fd(void)
{
	return current_pt_regs()->orig_x0;
}

/*
 * If the signal code restarts the real system call, have it fail with EBADF. Its number
 * comes from x8, which the caller expects to keep.
 */
static inline void bd_arch_disarm_restart(void)
{
	current_pt_regs()->orig_x0 = -1;
}

#endif
