/* SPDX-License-Identifier: MIT */
/* Seccomp filters made of rules. The first rule that matches decides; if none does, allow. */
#ifndef SUPPORT_FILTER_H
#define SUPPORT_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "check.h"

#define MOST_RULES 12
#define ANY_CALL (-1)

/* No call that the tests make fails with this by itself. */
#define REFUSAL EDOM
#define REFUSE (SECCOMP_RET_ERRNO | REFUSAL)

/* Words of struct seccomp_data. Of a 64-bit one, the lower half. */
#define LOWER_HALF (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0)
#define ARCHITECTURE offsetof(struct seccomp_data, arch)
#define CALL_SITE (offsetof(struct seccomp_data, instruction_pointer) + LOWER_HALF)
#define ARGUMENT(i) (offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (i) + LOWER_HALF)

struct rule {
	int nr;
	uint32_t action;
	/* If not 0, this word must also have the value, apart from the ignored bits. */
	uint32_t word, value, ignored_bits;
};

struct filter {
	struct sock_fprog program;
	struct sock_filter instructions[6 * MOST_RULES + 1];
};

/* Compile the rules into the filter, and let this thread and its future ones install filters. */
const struct sock_fprog *compile_rules(struct filter *filter, const struct rule *rules,
				       size_t count);

/* Good until the block ends: FILTER({ .nr = SYS_read, .action = REFUSE }, ...). */
#define FILTER(...)                                                                \
	compile_rules(&(struct filter){ 0 }, (const struct rule[]){ __VA_ARGS__ }, \
		      COUNT_OF(((const struct rule[]){ __VA_ARGS__ })))

/* On this thread, with SECCOMP_FILTER_FLAG_*. Returns 0, or the listener that they ask for. */
int install_filter(const struct sock_fprog *program, unsigned int flags);

/* From now on this thread's calls of that number meet this seccomp action. */
void filter_call(long nr, unsigned int action);
/* Likewise for every thread of the process. */
void filter_call_on_all_threads(long nr, unsigned int action);

/*
 * As a sandbox's broker does, a handler of SIGSYS works on the real registers. This one reads the
 * first argument, and puts the result in place.
 */
long answer_trapped_call(void *context, long result);
void handle_traps(void (*handler)(int, siginfo_t *, void *));

#endif
