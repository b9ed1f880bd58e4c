// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Which calls take a short path. Each is still an op of its own, with the gate checked
 * before it. A file that was opened so is held for as long as the batch only reads it.
 */

#include <linux/moduleparam.h>
#include <linux/version.h>

#include "lookup.h"
#include "short.h"
#include "short_stat.h"
#include "symbols.h"

/* A later kernel may add a step to open() or stat(), which a short path would skip. */
bool bd_short_paths __read_mostly = LINUX_VERSION_CODE < KERNEL_VERSION(7, 4, 0);
module_param_named(short_paths, bd_short_paths, bool, 0644);
MODULE_PARM_DESC(short_paths, "Skip the path walk for a name in an open directory");

#define bd_short_count(host, counter) this_cpu_inc((host)->device->short_counts->counter)

void bd_short_install(struct bd_host *host)
{
	fd_install(host->held.fd, host->held.file);
	host->held.file = NULL;
	bd_short_count(host, reads_declined);
}

static __always_inline u64 bd_short_arg(const struct bd_host *host, unsigned int position)
{
	return bd_arch_get_arg(&host->regs, position);
}

static long bd_short_try_stat(struct bd_host *host)
{
	const long result = bd_short_stat(bd_short_arg(host, 0), bd_short_arg(host, 1),
					  bd_short_arg(host, 2), bd_short_arg(host, 3));

	if (result)
		bd_short_count(host, stats_declined);
	else
		bd_short_count(host, stats);
	return result;
}

static long bd_short_try_open(struct bd_host *host)
{
	const int flags = bd_short_arg(host, 2);
	long result;

	if (flags & ~BD_SHORT_OPEN_FLAGS)
		return BD_DECLINED;
	result = bd_short_open(&host->held, bd_short_arg(host, 0), bd_short_arg(host, 1), flags);
	if (result < 0)
		bd_short_count(host, reads_declined);
	return result;
}

/* Make the call that is in the host's registers, by a short path or by its handler. */
long bd_short_call(struct bd_host *host, unsigned long nr)
{
	long result = BD_DECLINED;

	if (host->held.file) {
		const bool on_held_file = (unsigned int)bd_short_arg(host, 0) == host->held.fd;

		if (on_held_file && nr == __NR_read)
			return bd_short_read(&host->held, bd_short_arg(host, 1),
					     bd_short_arg(host, 2));
		if (on_held_file && nr == __NR_close) {
			bd_short_count(host, reads);
			return bd_short_close(&host->held);
		}
		bd_short_install(host);
	}
	if (READ_ONCE(bd_short_paths)) {
		if (nr == __NR_newfstatat)
			result = bd_short_try_stat(host);
		else if (nr == __NR_openat)
			result = bd_short_try_open(host);
	}
	/* After these two errors, a real call tries again. */
	if (result == BD_DECLINED || result == -ESTALE || result == -ECHILD)
		return bd_arch_dispatch(&host->regs, nr);
	return result;
}
