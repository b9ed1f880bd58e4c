/* SPDX-License-Identifier: MIT */
/* A system call as the driver makes it: a negative errno, and no cancellation point. */
#ifndef BD_SYSCALL_H
#define BD_SYSCALL_H

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline long bd_syscall6(long nr, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(nr)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return nr;
#elif defined(__aarch64__)
	register long x8 __asm__("x8") = nr;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
#else
	long result = syscall(nr, a, b, c, d, e, f);

	return result == -1 ? -errno : result;
#endif
}

static inline long bd_syscall3(long nr, long a, long b, long c)
{
	return bd_syscall6(nr, a, b, c, 0, 0, 0);
}

/* A negative number stands for no descriptor, or for the error of an open. */
static inline void bd_close(int fd)
{
	if (fd >= 0)
		bd_syscall3(SYS_close, fd, 0, 0);
}

#endif
