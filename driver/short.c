// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Which calls take a short path. Each is still an op of its own, with the gate checked
 * before it. A file that was opened so is held for as long as the batch only reads it.
 */

#include <linux/moduleparam.h>
#include <linux/version.h>

#include "lookup.h"
#include "short.h"
#include "short_access.h"
#include "short_readlink.h"
#include "short_stat.h"
#include "symbols.h"

/* A later kernel may add a step to open() or stat(), which a short path would skip. */
bool bd_short_paths __read_mostly = LINUX_VERSION_CODE < KERNEL_VERSION(7, 4, 0);
module_param_named(short_paths, bd_short_paths, bool, 0644);
MODULE_PARM_DESC(short_paths, "Skip the path walk for one name in a directory");

/* A call that is declined pays for two look-ups. So after this many in a row, pause. */
#define BD_SHORT_DECLINES_IN_A_ROW 4
/* For this many calls, among which the next try's cost is under 1% of each. */
#define BD_SHORT_PAUSE 31

#define bd_short_count(host, counter) this_cpu_inc((host)->device->short_counts->counter)

void bd_short_install(struct bd_host *host)
{
	fd_install(host->held.fd, host->held.file);
	host->held.file = NULL;
	bd_short_count(host, declined[BD_SHORT_READ]);
}

static __always_inline u64 bd_short_arg(const struct bd_host *host, unsigned int position)
{
	return bd_arch_get_arg(&host->regs, position);
}

/* The rarer calls on the held file's number. Returns the result, or BD_DECLINED. */
static noinline long bd_short_use_held(struct bd_host *host, unsigned long nr)
{
	struct bd_held_file *held = &host->held;

	if (nr == __NR_pread64)
		return bd_short_pread(held, bd_short_arg(host, 1), bd_short_arg(host, 2),
				      bd_short_arg(host, 3));
	if (nr == __NR_fstat)
		return bd_short_fstat(held->file, bd_short_arg(host, 1));
	if (nr == __NR_newfstatat &&
	    bd_short_is_fstat(held->file, bd_short_arg(host, 1), bd_short_arg(host, 3)))
		return bd_short_fstat(held->file, bd_short_arg(host, 2));
	return BD_DECLINED;
}

static __always_inline long bd_short_run(struct bd_host *host, enum bd_short_kind kind,
					 unsigned long nr)
{
	const int directory = bd_short_arg(host, 0);
	const u64 name = bd_short_arg(host, 1);
	const u64 third = bd_short_arg(host, 2), fourth = bd_short_arg(host, 3);

	switch (kind) {
	case BD_SHORT_STAT:
		return bd_short_stat(directory, name, third, fourth);
	case BD_SHORT_READ:
		return bd_short_open(&host->held, directory, name, third);
	case BD_SHORT_ACCESS:
		return bd_short_access(directory, name, third, nr == __NR_faccessat2 ? fourth : 0);
	default:
		return bd_short_readlink(directory, name, third, fourth);
	}
}

static void bd_short_note_decline(struct bd_host *host)
{
	if (host->short_declines < BD_SHORT_DECLINES_IN_A_ROW - 1)
		host->short_declines++;
	else
		host->short_pause = BD_SHORT_PAUSE;
}

/* A call on a name. Returns its result, or BD_DECLINED. */
static __always_inline long bd_short_try(struct bd_host *host, enum bd_short_kind kind,
					 unsigned long nr)
{
	long result;

	if (unlikely(host->short_pause)) {
		host->short_pause--;
		bd_short_count(host, declined[kind]);
		return BD_DECLINED;
	}
	result = bd_short_run(host, kind, nr);
	if (unlikely(result < 0)) {
		/*
		 * After these a real call looks the name up once more, and revalidates it.
		 * No entry that a short path takes, nor its directory, has anything to revalidate.
		 */
		if (result == -ESTALE || (result == -ECHILD && kind == BD_SHORT_READ))
			result = bd_short_run(host, kind, nr);
		if (result == BD_DECLINED) {
			bd_short_note_decline(host);
			bd_short_count(host, declined[kind]);
			return BD_DECLINED;
		}
		if (result == -ENOENT)
			bd_short_count(host, missing);
	}
	host->short_declines = 0;
	/* A held file is counted as it is closed or installed. */
	if (kind != BD_SHORT_READ || result < 0)
		bd_short_count(host, taken[kind]);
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
			bd_short_count(host, taken[BD_SHORT_READ]);
			return bd_short_close(&host->held);
		}
		if (on_held_file)
			result = bd_short_use_held(host, nr);
		if (result != BD_DECLINED)
			return result;
		bd_short_install(host);
	}
	if (READ_ONCE(bd_short_paths)) {
		if (nr == __NR_newfstatat)
			result = bd_short_try(host, BD_SHORT_STAT, nr);
		else if (nr == __NR_openat && !((int)bd_short_arg(host, 2) & ~BD_SHORT_OPEN_FLAGS))
			result = bd_short_try(host, BD_SHORT_READ, nr);
		else if (nr == __NR_faccessat || nr == __NR_faccessat2)
			result = bd_short_try(host, BD_SHORT_ACCESS, nr);
		else if (nr == __NR_readlinkat)
			result = bd_short_try(host, BD_SHORT_READLINK, nr);
	}
	return result == BD_DECLINED ? bd_arch_dispatch(&host->regs, nr) : result;
}

static u64 bd_short_sum(const u64 __percpu *counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return sum;
}

void bd_short_show_counts(struct seq_file *out, const struct bd_device *device)
{
	static const char *const names[BD_SHORT_KINDS] = {
		[BD_SHORT_STAT] = "stats",
		[BD_SHORT_READ] = "reads",
		[BD_SHORT_ACCESS] = "accesses",
		[BD_SHORT_READLINK] = "readlinks",
	};
	const struct bd_short_counts __percpu *counts = device->short_counts;
	unsigned int kind;

	for (kind = 0; kind < BD_SHORT_KINDS; kind++) {
		seq_printf(out, "short_%s:\t%llu\n", names[kind], bd_short_sum(&counts->taken[kind]));
		seq_printf(out, "short_%s_declined:\t%llu\n", names[kind],
			   bd_short_sum(&counts->declined[kind]));
	}
	seq_printf(out, "short_missing:\t%llu\n", bd_short_sum(&counts->missing));
}
