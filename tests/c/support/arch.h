/* SPDX-License-Identifier: MIT */
/* What the tests need to know of the architecture. */
#ifndef SUPPORT_ARCH_H
#define SUPPORT_ARCH_H

#include <stdint.h>

/* X86_64_ONLY() drops its text elsewhere. To leave out a whole case, see check.h. */
#ifdef __x86_64__

#define IS_X86_64 1
#define X86_64_ONLY(...) __VA_ARGS__

/* Mapped in every kernel: the start of the CPU entry area. */
#define KERNEL_ADDRESS 0xfffffe0000000000UL

static inline int call_as_32_bit(int nr, int first, uintptr_t second, uintptr_t third)
{
	__asm__ volatile("int $0x80"
			 : "+a"(nr)
			 : "b"(first), "c"(second), "d"(third)
			 : "memory", "r8", "r9", "r10", "r11");
	return nr;
}

#elif defined(__aarch64__)

#define IS_X86_64 0
#define X86_64_ONLY(...)

/* The start of the linear map. Memory begins there unless the kernel has randomized it. */
#define KERNEL_ADDRESS 0xffff000000000000UL

#else
#error "The tests know only x86-64 and arm64."
#endif

#endif
