/* SPDX-License-Identifier: MIT */
/*
 * Taking turns when descriptors run short. A thread whose open fails with EMFILE waits while
 * other threads of the process's jobs hold descriptors that they will soon close.
 */
#ifndef BD_ENGINE_SHORTAGE_H
#define BD_ENGINE_SHORTAGE_H

#include "thread_group.h"

/* One for each thread. It starts as zero. */
struct bd_holder {
	/* How often any thread had closed its descriptors when this one began its step. */
	unsigned int releases;
	/* Waiting did not help, and nothing has been closed since. */
	bool has_given_up;
	bool has_begun;
};

/* Around work that opens descriptors and soon closes them. Either may be repeated. */
void bd_holder_begin(struct bd_holder *holder);
void bd_holder_end(struct bd_holder *holder);
/* Between its steps, and before its end. */
void bd_holder_step(struct bd_holder *holder, bool has_closed_some);

/*
 * In a step, after a shortage. Returns 1 to try again, 0 if no descriptor is to be had,
 * or the error that ends the job. The job starts no more threads.
 */
int bd_holder_wait(struct bd_holder *holder, struct bd_worker *worker);

#endif
