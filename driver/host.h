/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The interpreter's hooks that both submission paths share. Each adds those that reach its ops. */
#ifndef BD_HOST_H
#define BD_HOST_H

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "shared/call_table.h"
#include "filter.h"
#include "gate.h"
#include "short.h"
#include "submit.h"

#define BD_HOST_HAS_SHORT_PATHS
#define BD_HOST_ASKS_FILTER

static __always_inline bool bd_host_is_filtered(void)
{
	return unlikely(bd_entry_work(current) & BD_WORK_SECCOMP) && bd_filter_is_readable();
}

static __always_inline bool bd_host_filter_allows(unsigned long nr)
{
	return bd_filter_allows(nr);
}

static __always_inline int bd_host_pending(struct bd_host *host, struct bd_machine *machine)
{
	return unlikely(bd_gate_has_exit_work()) ? bd_gate_yield(&host->owes_resume) : 0;
}

static __always_inline int bd_host_gate(struct bd_machine *machine, bool filtered)
{
	if (likely(!bd_gate_is_closed(filtered)))
		return 0;
	machine->progress.gate = bd_gate_why_closed(filtered);
	return machine->progress.gate ? BATCHDEV_STATE_DECLINED : BATCHDEV_STATE_PAUSED;
}

static __always_inline unsigned long bd_host_clamp(unsigned long index, unsigned long size)
{
	return array_index_nospec(index, size);
}

static __always_inline bool bd_host_runs(enum bd_call_class class)
{
	return bd_call_class_runs(class);
}

static __always_inline long bd_host_call(struct bd_host *host, unsigned long nr, const u64 *args)
{
	return bd_run_handler(&host->regs, nr, args);
}

static __always_inline bool bd_host_holds_file(const struct bd_host *host)
{
	return host->held.file;
}

static __always_inline long bd_host_call_short(struct bd_host *host, unsigned long nr,
					       const u64 *args)
{
	bd_arch_set_call(&host->regs, nr, args);
	return bd_short_call(host, nr);
}

/* Before anything else could learn of the held file's number, make it a real descriptor. */
static __always_inline void bd_host_let_go(struct bd_host *host)
{
	if (unlikely(host->held.file))
		bd_short_install(host);
}

/*
 * A restart code is passed up as it is, so the signal code treats the submit as
 * it would have treated the op. With no signal pending it is a plain result, as
 * it is for a direct call.
 */
static __always_inline int bd_host_failed(struct bd_host *host, long error)
{
	if (likely(error > -ERESTARTSYS || error < -ERESTART_RESTARTBLOCK) ||
	    error == -ENOIOCTLCMD || !signal_pending(current))
		return 0;
	host->restart_code = error;
	return error == -ERESTART_RESTARTBLOCK ? BATCHDEV_STATE_RESTART_BLOCK :
						 BATCHDEV_STATE_INTERRUPTED;
}

static __always_inline int bd_host_load(u64 address, u64 *value, unsigned int size, bool computed)
{
	switch (size) {
	case 1:
		return get_user(*value, (u8 __user *)u64_to_user_ptr(address));
	case 2:
		return get_user(*value, (u16 __user *)u64_to_user_ptr(address));
	case 4:
		return get_user(*value, (u32 __user *)u64_to_user_ptr(address));
	default:
		return get_user(*value, (u64 __user *)u64_to_user_ptr(address));
	}
}

static __always_inline int bd_host_store(u64 address, u64 value, unsigned int size, bool computed)
{
	/* With the gate's read barrier, this orders a store after the ops before it. */
	smp_wmb();
	switch (size) {
	case 1:
		return put_user(value, (u8 __user *)u64_to_user_ptr(address));
	case 2:
		return put_user(value, (u16 __user *)u64_to_user_ptr(address));
	case 4:
		return put_user(value, (u32 __user *)u64_to_user_ptr(address));
	default:
		return put_user(value, (u64 __user *)u64_to_user_ptr(address));
	}
}

#endif
