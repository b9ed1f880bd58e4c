// SPDX-License-Identifier: MIT
/* The last act of a calm episode, which leaves nothing to go on with. */

#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz.h"

#define TRACED_ROUNDS 2
#define MOST_OPS 8

static struct batchdev_op ops[MOST_OPS];
static uint32_t count;

#define ADD(name, ...) \
	(ops[count++] = (struct batchdev_op){ .nr = SYS_##name, .args = { __VA_ARGS__ } })

/* Submit until something but a signal stops the batch. */
static long run_by_write(struct batchdev_submission *submission)
{
	long result;

	*submission = (struct batchdev_submission){ .ops = WRITE_OPS,
						    .results = WRITE_RESULTS,
						    .count = count };
	memcpy((void *)WRITE_OPS, ops, sizeof(ops));
	do
		result = write_submit(submission, sizeof(*submission));
	while (result > 0 && submission->progress.state == BATCHDEV_STATE_SIGNALLED);
	return result;
}

static void lose_outcome(void)
{
	struct batchdev_submission *submission = (void *)WRITE_SUBMISSION;

	ADD(mprotect, WRITE_SUBMISSION, PAGE, PROT_READ);
	EXPECT_EQ(run_by_write(submission), -EFAULT);
	EXPECT_EQ(submission->progress.state, BATCHDEV_STATE_RUNNING);
	COUNT(states[BY_WRITE][BATCHDEV_STATE_RUNNING], 1);
}

static void unmap_own_arrays(void)
{
	struct batchdev_submission submission;
	const bool results = one_in(2);

	ADD(munmap, results ? WRITE_RESULTS : WRITE_OPS, PAGE);
	ADD(getpid, 0);
	EXPECT_EQ(run_by_write(&submission), -EFAULT);
	EXPECT_EQ(submission.progress.state, BATCHDEV_STATE_FAULT);
	EXPECT_EQ(submission.progress.cursor, !results);
}

/* Drop the last references to the device, in either order, and go on. */
static void add_release(void)
{
	const bool unmap_first = one_in(2);

	if (unmap_first)
		ADD(munmap, (uintptr_t)episode.ring.memory, episode.ring.params.map_size);
	if (one_in(2))
		ADD(close, DEVICE_FD);
	else
		ADD(close_range, 0, DEVICE_FD);
	if (!unmap_first)
		ADD(munmap, (uintptr_t)episode.ring.memory, episode.ring.params.map_size);
	for (uint32_t more = below(3); more; more--)
		ADD(sched_yield, 0);
}

/* Here the descriptor is meant to go, so violation() would excuse anything. */
static void expect_released(bool as_documented, long result)
{
	if (as_documented)
		return;
	snprintf(tally->violation, sizeof(tally->violation), "releasing the device gave %ld",
		 result);
	_exit(1);
}

static void release_by_write(void)
{
	struct batchdev_submission submission;

	add_release();

	const long result = run_by_write(&submission);

	expect_released(result == sizeof(submission) || result == -EBADF, result);
}

static void release_by_ring(void)
{
	const struct raw_ring *ring = &episode.ring;

	add_release();
	memcpy(ring->memory + RING_OPS, ops, sizeof(ops));
	*ring->sq = (struct batchdev_submission){ .ops = RING_OPS,
						  .results = RING_RESULTS,
						  .count = count };
	*ring->sq_head = *ring->cq_head = *ring->cq_tail = 0;
	*ring->sq_tail = 1;

	const long result = raw_doorbell(ring, BATCHDEV_DOORBELL_ADOPT, below(2) * 100);

	expect_released(result == 0 || result == 1, result);
}

/* Stop it at each call, and pass on its signals, until it ends. */
static void trace(pid_t tracee)
{
	int status;

	EXPECT_EQ(ptrace(PTRACE_SEIZE, tracee, 0, 0), 0);
	EXPECT_EQ(ptrace(PTRACE_INTERRUPT, tracee, 0, 0), 0);
	while (waitpid(tracee, &status, 0) == tracee && WIFSTOPPED(status)) {
		const bool is_signal = !(status >> 16) && WSTOPSIG(status) != SIGTRAP;

		ptrace(PTRACE_SYSCALL, tracee, 0, is_signal ? WSTOPSIG(status) : 0);
	}
	_exit(0);
}

static uint32_t gate(void)
{
	struct batchdev_info info = { 0 };

	EXPECT_EQ(ioctl(DEVICE_FD, BATCHDEV_IOC_BIND, &info), 0);
	return info.gate;
}

static void play_under_tracer(void)
{
	/* Fails where there is no Yama to satisfy. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!MUST(fork()))
		trace(getppid());
	while (gate() == BATCHDEV_GATE_OPEN)
		sched_yield();
	episode.traced = true;
	for (int round = 0; round < TRACED_ROUNDS; round++) {
		write_round();
		ring_round();
	}
}

void finale_run(uint64_t number)
{
	static void (*const finales[])(void) = { play_under_tracer, lose_outcome, release_by_write,
						 release_by_ring, unmap_own_arrays };
	void (*const finale)(void) = finales[number % COUNT_OF(finales)];

	/* The others count on each of their ops running. */
	if (!episode.filters || finale == play_under_tracer)
		finale();
}
