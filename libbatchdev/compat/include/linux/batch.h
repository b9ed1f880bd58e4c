/* SPDX-License-Identifier: MIT */
/*
 * The interface of sys_batch, on libbatchdev. Build with
 * `pkg-config --cflags --libs batchdev-compat`.
 *
 * Its programs declare kernel structures of their own, which would clash with
 * the C library's. So this gives errno, syscall() and __NR_*, and nothing more.
 */
#ifndef BATCHDEV_COMPAT_LINUX_BATCH_H
#define BATCHDEV_COMPAT_LINUX_BATCH_H

#include <asm/unistd.h>
#include <errno.h>

/* Only batch() reaches the library: syscall(__NR_batch) goes to the kernel, for ENOSYS. */
#ifdef __x86_64__
#define __NR_batch 183
#else
#define __NR_batch (-1)
#endif

/* Not a call: copy a word to the address in arg[0], from the address in arg[1]. */
#define __NR_wdcpy (-2)

typedef struct syscall {
	short nr;
	/* Slots to skip after an errno, after zero, and after anything else. -1 ends the batch. */
	short jumpFail, jump0, jumpPos;
	char argc;
	long arg[6];
} syscall_t;

/* clang-format off */
#define BATCHDEV_SLOT(nr, fail, zero, pos, argc, a, b, c, d, e, f) \
	(__extension__ (syscall_t){ (short)(nr), (short)(fail), (short)(zero), (short)(pos), argc, \
		{ (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f) } })

/* Each pastes the name itself, since the C library may have a macro of that name. */
#define scall0(name, fail, zero, pos) \
	BATCHDEV_SLOT(__NR_##name, fail, zero, pos, 0, 0, 0, 0, 0, 0, 0)
#define scall1(name, fail, zero, pos, a) \
	BATCHDEV_SLOT(__NR_##name, fail, zero, pos, 1, a, 0, 0, 0, 0, 0)
#define scall2(name, fail, zero, pos, a, b) \
	BATCHDEV_SLOT(__NR_##name, fail, zero, pos, 2, a, b, 0, 0, 0, 0)
#define scall3(name, fail, zero, pos, a, b, c) \
	BATCHDEV_SLOT(__NR_##name, fail, zero, pos, 3, a, b, c, 0, 0, 0)
#define scall4(name, fail, zero, pos, a, b, c, d) \
	BATCHDEV_SLOT(__NR_##name, fail, zero, pos, 4, a, b, c, d, 0, 0)
#define scall5(name, fail, zero, pos, a, b, c, d, e) \
	BATCHDEV_SLOT(__NR_##name, fail, zero, pos, 5, a, b, c, d, e, 0)
#define scall6(name, fail, zero, pos, a, b, c, d, e, f) \
	BATCHDEV_SLOT(__NR_##name, fail, zero, pos, 6, a, b, c, d, e, f)
/* clang-format on */

#ifdef __cplusplus
extern "C" {
#endif

/* In C++ this must match <unistd.h> down to the exception specification. */
#ifdef __THROW
extern long syscall(long, ...) __THROW;
#else
extern long syscall(long, ...);
#endif

/* What batch() calls. */
__attribute__((__visibility__("default"))) long
batchdev_sys_batch(long rets[], struct syscall calls[], unsigned long ncall);

#ifdef __cplusplus
}
#endif

/*
 * Run calls[], and put each result or negative errno in rets[]. Slots that are
 * skipped, and those of wdcpy, keep what rets[] held. flags and size are ignored.
 *
 * Returns the index of the slot whose jump of -1 ended the batch, else ncall - 1,
 * or 0 if the batch is empty; errno is left alone. Or -1, with errno:
 *   EFAULT  an array is null, or the driver could not reach an address of wdcpy
 *   ENOMEM  there is no memory to translate the batch in
 *   or why the backend that BATCHDEV_BACKEND names can't be used
 *
 * Threads, children of fork and signal handlers may all call it.
 */
static __inline__ long batch(long rets[], syscall_t calls[], unsigned long ncall, long flags,
			     long size)
{
	(void)flags;
	(void)size;
	return batchdev_sys_batch(rets, calls, ncall);
}

#endif
