// SPDX-License-Identifier: MIT
/* What a wheel needs, and can't have from its old glibc or from zig's runtime. */

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef unsigned __int128 uint128;

/* glibc has it from 2.30. */
pid_t gettid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

/* The compiler calls this to divide. zig's would bring a slow memcpy along, in place of glibc's. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
uint128 __udivti3(uint128 dividend, uint128 divisor)
{
	uint128 quotient = 0;

	if (!((dividend | divisor) >> 64))
		return (uint64_t)dividend / (uint64_t)divisor;
	for (int bit = 127; bit >= 0; bit--) {
		if (dividend >> bit >= divisor) {
			dividend -= divisor << bit;
			quotient |= (uint128)1 << bit;
		}
	}
	return quotient;
}
