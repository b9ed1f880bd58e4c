/* SPDX-License-Identifier: MIT */
/* What the tests of the sys_batch interface share. */
#ifndef TESTS_COMPAT_H
#define TESTS_COMPAT_H

#include <fcntl.h>
#include <linux/batch.h>
#include <stdlib.h>

#include "support/fdinfo.h"
#include "support/process.h"
#include "support/running.h"

/* No call here gives this. */
#define UNTOUCHED 0x7e57ab1e

#define RUN(rets, calls) batch(rets, calls, COUNT_OF(calls), 0, 0)
#define COPY(to, from) scall2(wdcpy, 0, 0, 0, to, from)

/* A call that gives back any word, and a descriptor for it: this file's offsets are unsigned. */
#define ECHO(fd, word, fail, zero, pos) scall3(lseek, fail, zero, pos, fd, word, SEEK_SET)

static inline int open_echo(void)
{
	return MUST(open("/proc/self/mem", O_RDONLY));
}

static inline void poison(long *rets, size_t count)
{
	for (size_t slot = 0; slot < count; slot++)
		rets[slot] = UNTOUCHED;
}

#define CHECK_RETS(rets, ...)                                                           \
	({                                                                              \
		const long expected_[] = { __VA_ARGS__ };                               \
		for (size_t slot_ = 0; slot_ < COUNT_OF(expected_); slot_++) {          \
			if ((rets)[slot_] != expected_[slot_])                          \
				FAIL("slot %zu has %ld, not %ld", slot_, (rets)[slot_], \
				     expected_[slot_]);                                 \
		}                                                                       \
	})

#endif
