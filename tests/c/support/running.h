/* SPDX-License-Identifier: MIT */
/* Run a library batch as the case's variant says, and act while it is blocked. */
#ifndef SUPPORT_RUNNING_H
#define SUPPORT_RUNNING_H

#include <batchdev.h>
#include <sys/syscall.h>
#include <sys/types.h>

/* Add a call whose arguments are all constants: ADD_CALL(batch, SYS_dup3, 1, 2). */
#define ADD_CALL(batch, nr, ...) add_call(batch, nr, (const long[BATCHDEV_MAX_ARGS]){ __VA_ARGS__ })
int add_call(struct batchdev_batch *batch, long nr, const long *args);

/* Add ops that add one to *counter. */
void add_increment(struct batchdev_batch *batch, volatile long *counter);

struct batchdev_ring *new_ring_with_worker(unsigned int idle_us);

/* Run to the end, in this thread or on a worker, which starts at the first run. */
struct batchdev_report run_batch(struct batchdev_batch *batch);

/* Open the device and start the worker now, where the variant has them. */
void warm_up(void);

/* Unless this is the emulator: the driver has made so many calls or more, and declined none. */
void expect_driver_calls(long calls);
/* Unless this is the emulator: the run left the driver, and for this reason. */
void expect_decline(struct batchdev_report report, const char *reason);

/* Add ops that say which thread runs them. The place is shared with children. */
volatile pid_t *add_announcement(struct batchdev_batch *batch);
/* Wait until that thread sleeps. */
void await_asleep(const volatile pid_t *tid);

/* An op that blocks until it is released, by this process or one that is forked later. */
struct stall {
	int op;
	int fd;
	volatile pid_t *tid;
};

struct stall add_stall(struct batchdev_batch *batch);
void release_stall(const struct stall *stall);

/* Run a batch. Once it stalls, another thread calls act() and then releases it. */
struct batchdev_report run_and_meanwhile(struct batchdev_batch *batch, const struct stall *stall,
					 void (*act)(void));

#endif
