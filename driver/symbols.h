/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_SYMBOLS_H
#define BD_SYMBOLS_H

#include <linux/fs.h>
#include <linux/ptrace.h>
#include <linux/static_call.h>
#include <linux/task_work.h>

#include "arch.h"

/*
 * What the kernel does not export. These functions may have had their ENDBR
 * removed, so a call through a pointer would crash a CPU with IBT.
 */
typedef void bd_task_work_run_fn(void);
typedef int bd_task_work_add_fn(struct task_struct *task, struct callback_head *work,
				enum task_work_notify_mode mode);
typedef ssize_t bd_vfs_read_fn(struct file *file, char __user *buffer, size_t size,
			       loff_t *position);
typedef int bd_may_readlink_fn(struct dentry *link);

DECLARE_STATIC_CALL(bd_task_work_run, bd_task_work_run_fn);
DECLARE_STATIC_CALL(bd_task_work_add, bd_task_work_add_fn);
DECLARE_STATIC_CALL(bd_vfs_read, bd_vfs_read_fn);
DECLARE_STATIC_CALL(bd_may_readlink, bd_may_readlink_fn);

/* Whether bd_may_readlink, the security modules' hook, was found. The driver loads without. */
extern bool bd_has_readlink_hook;

/* The kernel's count of audit rules. NULL without CONFIG_AUDITSYSCALL. */
extern const int *bd_audit_rule_count;

int bd_symbols_init(void);

/* Run the kernel's handler for a call. regs has been through bd_arch_clear_regs(). */
static __always_inline long bd_run_handler(struct pt_regs *regs, unsigned long nr, const u64 *args)
{
	bd_arch_set_call(regs, nr, args);
	return bd_arch_dispatch(regs, nr);
}

#endif
