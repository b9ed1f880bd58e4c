/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The ABI of sys_batch, for its module and for tests. */
#ifndef BENCH_SYS_BATCH_H
#define BENCH_SYS_BATCH_H

#define SYS_BATCH_NR		183
/* Copy a word to the address in arg[0] from the address in arg[1]. */
#define SYS_BATCH_NR_COPY	(-2)
#define SYS_BATCH_MAX_ARGS	6

/* A jump is the number of slots to skip. A negative one ends the batch. */
struct sys_batch_call {
	short nr;
	short jump_failed;
	short jump_zero;
	short jump_positive;
	unsigned char argc;
	long arg[SYS_BATCH_MAX_ARGS];
};

#endif
