// SPDX-License-Identifier: MIT
/*
 * Every call number has its class: run by the driver, handed back, or refused. The list here goes
 * by ranges and exceptions, and the driver's own by names, so that each checks the other.
 */

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "differential.h"
#include "support/fdinfo.h"

/* Well past the end of any kernel's table, and of the driver's. */
#define SWEPT_NUMBERS 640
#define FIRST_INLINE_NUMBER 0xff00
#define X32_BIT 0x40000000
/* No address, descriptor, process or set of flags, so nearly every call fails before it acts. */
#define NONSENSE ((long)0xdead00007fff0001)

enum call_class {
	RUN,
	HANDED_BACK,
	REFUSED,
};

static const long refused[] = {
	SYS_clone,
	SYS_clone3,
	SYS_execve,
	SYS_execveat,
	SYS_exit,
	SYS_exit_group,
	SYS_rt_sigreturn,
	SYS_restart_syscall,
	471 /* rseq_slice_yield */,
#if IS_X86_64
	SYS_fork,
	SYS_vfork,
	335 /* uretprobe */,
	336 /* uprobe */,
#endif
};

static const long handed_back[] = {
	SYS_ptrace,
	SYS_prctl,
	SYS_seccomp,
	SYS_rseq,
	SYS_io_uring_setup,
	SYS_io_uring_enter,
	SYS_io_uring_register,
	SYS_unshare,
	SYS_setns,
	SYS_reboot,
	SYS_init_module,
	SYS_finit_module,
	SYS_delete_module,
	SYS_kexec_load,
	SYS_kexec_file_load,
#if IS_X86_64
	SYS_modify_ldt,
	SYS_arch_prctl,
	SYS_iopl,
	SYS_ioperm,
#else
	SYS_pkey_alloc,
	453 /* map_shadow_stack */,
#endif
};

static long last_run_number;

static bool is_among(long nr, const long *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (numbers[i] == nr)
			return true;
	}
	return false;
}

/* The driver runs the calls up to mseal, as far as the kernel has them. */
static long find_last_run_number(void)
{
	static const long last_of_6_dot[] = { 450, 450, 450, 450, 450, 451, 453, 456, 461, 461 };
	struct utsname system;
	unsigned int major, minor;

	MUST(uname(&system));
	CHECK_EQ(sscanf(system.release, "%u.%u", &major, &minor), 2);
	return major == 6 && minor < COUNT_OF(last_of_6_dot) ? last_of_6_dot[minor] : 462;
}

static enum call_class class_of(long nr)
{
	if (nr < 0 || nr >= FIRST_INLINE_NUMBER || is_among(nr, refused, COUNT_OF(refused)))
		return REFUSED;
	if (is_among(nr, handed_back, COUNT_OF(handed_back)))
		return HANDED_BACK;
	/* These are kept for calls of one architecture's own, and arm64 has none. */
	if (!IS_X86_64 && nr >= 244 && nr <= 259)
		return HANDED_BACK;
	return nr <= SYS_io_pgetevents || (nr >= 424 && nr <= last_run_number) ? RUN : HANDED_BACK;
}

static void make_call(long nr, enum call_class class, bool pauses)
{
	const long args[] = { NONSENSE, NONSENSE, NONSENSE, NONSENSE, NONSENSE, NONSENSE };

	if (class == REFUSED) {
		if (play_backend && call_in_batch(nr, args) != -ENOSYS)
			FAIL("call %ld was not refused", nr);
		return;
	}
	if (pauses)
		start_interrupting();
	/* The number stands in for the line, in a report of a difference. */
	step("call", (int)nr, ANY_OUTCOME, nr, args);
	if (pauses)
		stop_interrupting();
}

static void try_number(int device, long nr)
{
	static struct fdinfo before;
	const enum call_class class = class_of(nr);
	const bool pauses = false X86_64_ONLY(|| nr == SYS_pause);

	if (device >= 0 && !before.entries)
		before = fdinfo_read(device);
	make_call(nr, class, pauses);
	if (device < 0)
		return;

	const struct fdinfo after = fdinfo_read(device);
	const long calls = after.calls - before.calls,
		   handbacks = after.handbacks - before.handbacks;

	/* A call that a signal cuts short is not counted, and pause can end in no other way. */
	if (calls != (class == RUN && !pauses) || handbacks != (class == HANDED_BACK))
		FAIL("call %ld, of class %d: %ld run, %ld handed back", nr, class, calls,
		     handbacks);
	before = after;
}

SCENARIO(classes, .sweeps = true)
{
	static const long odd_numbers[] = {
		1023,
		4096,
		32768,
		FIRST_INLINE_NUMBER - 1,
		FIRST_INLINE_NUMBER,
		0xff02,
		0xffff,
		X32_BIT | SYS_getpid,
		X32_BIT | 520 /* execve */,
		INT32_MAX,
		INT64_MAX,
		-1,
		-SYS_getpid,
		INT32_MIN,
		INT64_MIN,
	};
	const int device = fdinfo_find_device();

	CHECK(getenv("BATCHDEV_GUEST"));
	CHECK_EQ(device >= 0, play_backend && play_backend != BATCHDEV_BACKEND_EMULATOR);
	/* Now, as the sweep's call of personality changes what uname says. */
	last_run_number = find_last_run_number();
	MUST(setgroups(0, NULL));
	MUST(setgid(NOBODY));
	MUST(setuid(NOBODY));

	for (long nr = 0; nr < SWEPT_NUMBERS; nr++)
		try_number(device, nr);
	for (size_t i = 0; i < COUNT_OF(odd_numbers); i++)
		try_number(device, odd_numbers[i]);
	/* Were its high bits dropped, each of these would be getpid. */
	for (int bit = 9; bit < 63; bit++)
		try_number(device, 1L << bit | SYS_getpid);
}
