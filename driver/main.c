// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/batch: run a batch of system calls in the caller's own context. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/batchdev.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rcupdate.h>

#include "arch.h"
#include "filter.h"
#include "filter_proof.h"
#include "fops.h"
#include "open_event.h"
#include "symbols.h"

/* From here up, the minor numbers are for local use. */
#define BD_FIRST_LOCAL_MINOR 243

static u8 bd_minor = MISC_DYNAMIC_MINOR;
module_param_named(minor, bd_minor, byte, 0444);
MODULE_PARM_DESC(minor, "The device's minor number, 243 to 254; by default any that is free");

static struct miscdevice bd_miscdevice = {
	.name = "batch",
	.fops = &bd_fops,
	.mode = 0600,
};

static long __init bd_test_call(unsigned int nr, u64 arg)
{
	const u64 args[BATCHDEV_MAX_ARGS] = { arg };
	struct pt_regs regs;

	bd_arch_clear_regs(&regs);
	return bd_run_handler(&regs, nr, args);
}

/* The dispatcher may be static, so the compiler was free to change how it is called. */
static bool __init bd_dispatch_works(void)
{
	return bd_test_call(__NR_getpid, 0) == task_tgid_vnr(current) &&
	       bd_test_call(__NR_sched_get_priority_max, SCHED_FIFO) == MAX_RT_PRIO - 1 &&
	       bd_test_call(__NR_sched_get_priority_max, -1) == -EINVAL;
}

static int __init bd_init(void)
{
	int error;

	if (bd_minor < BD_FIRST_LOCAL_MINOR) {
		pr_err("not loading: minor must be from %d to 254\n", BD_FIRST_LOCAL_MINOR);
		return -EINVAL;
	}
	error = bd_symbols_init();
	if (error)
		return error;
	if (!bd_dispatch_works()) {
		pr_err("not loading: %s failed its self-test\n", BD_ARCH_DISPATCH_NAME);
		return -ENODEV;
	}
	bd_open_event_init();
	bd_filter_init(bd_filter_prove());
	bd_miscdevice.minor = bd_minor;
	error = misc_register(&bd_miscdevice);
	if (error == -EBUSY)
		pr_err("not loading: minor %u is taken\n", bd_minor);
	return error;
}

static void __exit bd_exit(void)
{
	misc_deregister(&bd_miscdevice);
	/*
	 * A task that has dropped its pin on a file no longer holds the module, but
	 * still has to return out of it. It does not sleep on the way, so this waits.
	 */
	synchronize_rcu_tasks();
}

module_init(bd_init);
module_exit(bd_exit);

MODULE_DESCRIPTION("Run batches of system calls in one kernel crossing");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(BATCHDEV_VERSION);
