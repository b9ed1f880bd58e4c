// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whether the driver may read this thread's seccomp filter. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>
#include <linux/seccomp.h>

#include "arch.h"
#include "filter.h"

static bool bd_under_seccomp __read_mostly = true;
module_param_named(under_seccomp, bd_under_seccomp, bool, 0644);
MODULE_PARM_DESC(under_seccomp, "Run the calls that a seccomp filter allows whatever the arguments");

static bool bd_filter_proved __ro_after_init;
module_param_named(seccomp_proved, bd_filter_proved, bool, 0444);
MODULE_PARM_DESC(seccomp_proved, "Output: whether this kernel's seccomp filters can be read");

/* Given what bd_filter_prove() returned. */
void __init bd_filter_init(int error)
{
	bd_filter_proved = !error;
	if (error) {
		bd_under_seccomp = false;
		pr_info("declining under seccomp: its layout is not proved (%pe)\n", ERR_PTR(error));
	}
}

bool bd_filter_is_enabled(void)
{
	return bd_filter_proved && READ_ONCE(bd_under_seccomp);
}

/* Once this is true, the thread has a filter until it exits. Strict mode has none. */
bool bd_filter_is_readable(void)
{
	if (!bd_filter_is_enabled() || !(bd_entry_work(current) & BD_WORK_SECCOMP))
		return false;
	/* Pairs with seccomp_assign_mode(), which sets the work bit last. */
	smp_rmb();
	return seccomp_mode(&current->seccomp) == SECCOMP_MODE_FILTER;
}
