// SPDX-License-Identifier: MIT

#include "running.h"

#include <sys/eventfd.h>

#include "fdinfo.h"
#include "process.h"

#define WORKER_IDLE_US 100

int add_call(struct batchdev_batch *batch, long nr, const long *args)
{
	struct batchdev_arg constants[BATCHDEV_MAX_ARGS];

	for (size_t i = 0; i < COUNT_OF(constants); i++)
		constants[i] = batchdev_int(args[i]);
	return batchdev_syscall(batch, nr, constants, COUNT_OF(constants));
}

void add_increment(struct batchdev_batch *batch, volatile long *counter)
{
	const struct batchdev_arg address = batchdev_int((intptr_t)counter);
	const int old = batchdev_load(batch, address, sizeof(*counter));
	const int sum = batchdev_add(batch, batchdev_ref(old), batchdev_int(1));

	batchdev_store(batch, address, batchdev_ref(sum), sizeof(*counter));
}

struct batchdev_ring *new_ring_with_worker(unsigned int idle_us)
{
	struct batchdev_ring *ring;

	CHECK_EQ(batchdev_ring_new(&ring, 4, case_backend), 0);
	CHECK_EQ(batchdev_ring_start_worker(ring, idle_us, BATCHDEV_ANY_CPU), 0);
	return ring;
}

static void run_on_worker(struct batchdev_batch *batch, struct batchdev_report *report)
{
	static struct batchdev_ring *ring;
	struct batchdev_completion completion;

	if (!ring)
		ring = new_ring_with_worker(WORKER_IDLE_US);
	CHECK_EQ(batchdev_ring_queue(ring, batch, 0), 0);
	while (!batchdev_ring_reap(ring, &completion)) {
		const int error = batchdev_ring_wait(ring, -1);

		CHECK(!error || error == -EINTR);
	}
	CHECK_EQ(completion.error, 0);
	batchdev_ring_report(ring, report);
}

struct batchdev_report run_batch(struct batchdev_batch *batch)
{
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { .backend = case_backend, .report = &report };

	if (case_on_worker)
		run_on_worker(batch, &report);
	else
		CHECK_EQ(batchdev_run(batch, &options), 0);
	return report;
}

void warm_up(void)
{
	struct batchdev_batch *batch = batchdev_new();

	batchdev_add(batch, batchdev_int(0), batchdev_int(0));
	run_batch(batch);
	batchdev_free(batch);
}

void expect_driver_calls(long calls)
{
	if (case_backend == BATCHDEV_BACKEND_EMULATOR)
		return;

	const struct fdinfo info = fdinfo_of_library();

	CHECK_GE(info.calls, calls);
	CHECK_EQ(info.declines, 0);
}

void expect_decline(struct batchdev_report report, const char *reason)
{
	if (case_backend == BATCHDEV_BACKEND_EMULATOR)
		return;

	const struct fdinfo info = fdinfo_of_library();

	CHECK_STREQ(batchdev_reason_name(report.reason),
		    strcmp(reason, "other") ? reason : "syscall-hook");
	/* Between two writes the library asks about the gate, and then submits nothing. */
	if (case_backend != BATCHDEV_BACKEND_WRITE || info.declines)
		CHECK_STREQ(info.last_decline, reason);
}

volatile pid_t *add_announcement(struct batchdev_batch *batch)
{
	pid_t *tid = shared_memory(sizeof(*tid));

	batchdev_store(batch, batchdev_ptr(tid), batchdev_ref(ADD_CALL(batch, SYS_gettid)),
		       sizeof(*tid));
	return tid;
}

void await_asleep(const volatile pid_t *tid)
{
	AWAIT(*tid && thread_state(*tid) == 'S');
}

struct stall add_stall(struct batchdev_batch *batch)
{
	static eventfd_t discarded;
	struct stall stall = { .fd = MUST(eventfd(0, 0)), .tid = add_announcement(batch) };

	stall.op = ADD_CALL(batch, SYS_read, stall.fd, (long)&discarded, sizeof(discarded));
	return stall;
}

void release_stall(const struct stall *stall)
{
	MUST(eventfd_write(stall->fd, 1));
}

struct intervention {
	const struct stall *stall;
	void (*act)(void);
};

static void *intervene(void *argument)
{
	const struct intervention *intervention = argument;

	await_asleep(intervention->stall->tid);
	intervention->act();
	release_stall(intervention->stall);
	return NULL;
}

struct batchdev_report run_and_meanwhile(struct batchdev_batch *batch, const struct stall *stall,
					 void (*act)(void))
{
	struct intervention intervention = { stall, act };
	const pthread_t thread = start_thread(intervene, &intervention);
	const struct batchdev_report report = run_batch(batch);

	join_thread(thread);
	return report;
}
