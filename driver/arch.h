/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Picks the file that holds all that the driver knows of this processor. */
#ifndef BD_ARCH_H
#define BD_ARCH_H

#include <linux/compiler.h>

/* Older kernels lack it. It spares a large local from being cleared. */
#ifndef __uninitialized
#define __uninitialized
#endif

#if defined(CONFIG_X86_64) && defined(CONFIG_HAVE_STATIC_CALL)
#include "arch/x86_64.h"
#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)
#include "arch/arm64.h"
#else
#error "batchdev needs x86-64 or little-endian arm64"
#endif

/* Where the kernel's generic entry code keeps the work on the way into a call. */
#ifndef BD_WORK_WORD
#define BD_WORK_SECCOMP SYSCALL_WORK_SECCOMP
#define BD_WORK_AUDIT SYSCALL_WORK_SYSCALL_AUDIT
#define BD_WORK_TRACER \
	(SYSCALL_WORK_SYSCALL_TRACE | SYSCALL_WORK_SYSCALL_EMU | SYSCALL_WORK_SYSCALL_EXIT_TRAP)
#define BD_WORK_MASK (~0UL)
#define BD_WORK_WORD syscall_work
#endif

static __always_inline unsigned long bd_entry_work(struct task_struct *task)
{
	return READ_ONCE(task_thread_info(task)->BD_WORK_WORD) & BD_WORK_MASK;
}

#endif
