// SPDX-License-Identifier: MIT
/* A ring's worker: no system call to submit, no lost wake-up, and a prompt end. */

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "library.h"

#define NEVER_IDLE_US 60000000

static struct batchdev_ring *new_worker(unsigned int depth, unsigned int idle_us, int cpu)
{
	struct batchdev_ring *ring;

	CHECK_EQ(batchdev_ring_new(&ring, depth, BATCHDEV_BACKEND_DEFAULT), 0);
	CHECK_EQ(batchdev_ring_start_worker(ring, idle_us, cpu), 0);
	return ring;
}

enum {
	DEPTH = 40,
	OPS_PER_BATCH = 100,
	BATCHES = 1000
};

struct submitter {
	struct batchdev_ring *ring;
	struct batchdev_batch *batches[DEPTH];
	pid_t pid;
	int right_results;
	bool finished;
};

static volatile sig_atomic_t trapped_calls;

static void count_call(int signal)
{
	(void)signal;
	trapped_calls++;
}

/* From here on, the kernel counts each call of this thread alone by trapping it. */
static void trap_own_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	signal(SIGSYS, count_call);
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		   &(struct sock_fprog){ COUNT_OF(filter), filter }));
}

static void *submit_trapped(void *argument)
{
	struct submitter *submitter = argument;
	struct batchdev_completion completion;
	int queued = 0;

	trap_own_calls();
	/* One call on purpose shows that the counter works. */
	getppid();
	for (int reaped = 0; reaped < BATCHES;) {
		if (queued < BATCHES && queued - reaped < DEPTH &&
		    !batchdev_ring_queue(submitter->ring, submitter->batches[queued % DEPTH], 0))
			queued++;
		if (batchdev_ring_reap(submitter->ring, &completion) != 1)
			continue;
		for (int op = 0; op < OPS_PER_BATCH; op++)
			submitter->right_results +=
				batchdev_get_result(submitter->batches[reaped % DEPTH], op) ==
				submitter->pid;
		reaped++;
	}
	/* It can't even exit. */
	for (;;)
		__atomic_store_n(&submitter->finished, true, __ATOMIC_RELEASE);
	return NULL;
}

CASE(the_submitter_makes_no_system_call_over_100000_ops, ON_WORKERS)
{
	static struct submitter submitter;
	pthread_t thread;

	submitter.ring = new_worker(DEPTH, NEVER_IDLE_US, BATCHDEV_ANY_CPU);
	submitter.pid = getpid();
	for (int i = 0; i < DEPTH; i++) {
		submitter.batches[i] = batchdev_new();
		add_getpids(submitter.batches[i], OPS_PER_BATCH);
	}
	CHECK_EQ(pthread_create(&thread, NULL, submit_trapped, &submitter), 0);
	while (!__atomic_load_n(&submitter.finished, __ATOMIC_ACQUIRE))
		usleep(10000);

	CHECK_EQ(submitter.right_results, BATCHES * OPS_PER_BATCH);
	CHECK_EQ(trapped_calls, 1);
	CHECK_EQ(batchdev_ring_wakeups(submitter.ring), 0);
	if (case_backend == BATCHDEV_BACKEND_RING)
		CHECK_EQ(fdinfo_of_library().calls, BATCHES * OPS_PER_BATCH);
	_exit(0);
}

CASE(an_idle_worker_sleeps_and_is_woken, ON_WORKERS)
{
	struct batchdev_ring *ring = new_worker(1, 1000, BATCHDEV_ANY_CPU);
	BATCH(batch);

	add_getpids(batch, 1);
	for (uint64_t turn = 1; turn <= 3; turn++) {
		while (!batchdev_ring_needs_wakeup(ring))
			usleep(1000);
		CHECK_EQ(batchdev_ring_queue(ring, batch, turn), 0);
		CHECK_EQ(await_completion(ring, turn), 0);
		CHECK_EQ(batchdev_ring_wakeups(ring), turn);
	}
	batchdev_ring_free(ring);
}

CASE(no_wake_up_is_lost_at_the_edge_of_sleep, ON_WORKERS)
{
	struct batchdev_ring *ring = new_worker(1, 5, BATCHDEV_ANY_CPU);
	BATCH(batch);

	add_getpids(batch, 1);
	for (int turn = 0; turn < 2000; turn++) {
		for (volatile int delay = turn % 100 * 50; delay; delay--)
			continue;
		CHECK_EQ(batchdev_ring_queue(ring, batch, turn), 0);
		CHECK_EQ(await_completion(ring, turn), 0);
	}
	check_getpids(batch);
	batchdev_ring_free(ring);
}

CASE(a_pinned_worker_is_another_thread_on_its_cpu, ON_WORKERS)
{
	const int cpu = sched_getcpu();
	struct batchdev_ring *ring = new_worker(1, 100, cpu);
	cpu_set_t allowed = { 0 };
	BATCH(batch);
	const int tid = batchdev_syscall(batch, SYS_gettid, NULL, 0);

	BATCHDEV_SYSCALL(batch, SYS_sched_getaffinity, INT(0), INT(sizeof(allowed)), PTR(&allowed));
	CHECK_EQ(batchdev_ring_start_worker(ring, 100, cpu), -EBUSY);
	CHECK_EQ(batchdev_ring_queue(ring, batch, 0), 0);
	CHECK_EQ(await_completion(ring, 0), 0);
	CHECK(batchdev_get_result(batch, tid) != gettid());
	CHECK_EQ(CPU_COUNT(&allowed), 1);
	CHECK(CPU_ISSET(cpu, &allowed));
	batchdev_ring_free(ring);
}

/* Returns the op that opens, once the worker has got as far as the read. */
static int block_worker(struct batchdev_ring *ring, struct batchdev_batch *batch)
{
	int started[2], never[2];
	char byte;

	MUST(pipe(started));
	MUST(pipe(never));

	const int opened = add_blocking_ops(batch, started[1], never[0]);

	CHECK_EQ(batchdev_ring_queue(ring, batch, 1), 0);
	MUST(read(started[0], &byte, 1));
	CHECK_EQ(batchdev_ring_wait(ring, 20), -ETIMEDOUT);
	return opened;
}

CASE(cancelling_a_blocked_batch_cleans_up_and_spares_the_next, ON_WORKERS)
{
	const struct timespec nap = { .tv_nsec = 50000000 };
	struct batchdev_ring *ring = new_worker(2, 100, BATCHDEV_ANY_CPU);
	BATCH(blocked);
	BATCH(next);
	const int opened = block_worker(ring, blocked);

	BATCHDEV_SYSCALL(next, SYS_nanosleep, PTR(&nap));
	CHECK_EQ(batchdev_ring_queue(ring, next, 2), 0);
	CHECK_EQ(batchdev_ring_cancel(ring, blocked), 0);
	CHECK_EQ(await_completion(ring, 1), -ECANCELED);
	CHECK_EQ(await_completion(ring, 2), 0);
	check_abandoned(blocked, opened);
	CHECK_EQ(batchdev_get_result(next, 0), 0);
	batchdev_ring_free(ring);
}

CASE(freeing_ends_a_blocked_worker_and_cleans_up, ON_WORKERS)
{
	struct batchdev_ring *ring = new_worker(1, NEVER_IDLE_US, BATCHDEV_ANY_CPU);
	BATCH(batch);
	const int opened = block_worker(ring, batch);

	batchdev_ring_free(ring);
	check_abandoned(batch, opened);
}

CASE(the_worker_leaves_a_blocked_signal_to_the_application, ON_WORKERS)
{
	sigset_t awaited;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGURG);
	MUST(sigprocmask(SIG_BLOCK, &awaited, NULL));

	struct batchdev_ring *ring = new_worker(1, NEVER_IDLE_US, BATCHDEV_ANY_CPU);

	MUST(kill(getpid(), SIGURG));
	usleep(20000);
	CHECK_EQ(sigtimedwait(&awaited, NULL, &(struct timespec){ 0 }), SIGURG);
	batchdev_ring_free(ring);
}

CASE(a_worker_is_interrupted_after_every_handler_was_reset, ON_WORKERS)
{
	batchdev_ring_free(new_worker(1, NEVER_IDLE_US, BATCHDEV_ANY_CPU));

	struct batchdev_ring *ring = new_worker(1, NEVER_IDLE_US, BATCHDEV_ANY_CPU);
	BATCH(batch);
	const int opened = block_worker(ring, batch);

	for (int number = 1; number <= SIGRTMAX; number++)
		signal(number, SIG_DFL);
	batchdev_ring_free(ring);
	check_abandoned(batch, opened);
}

CASE(the_applications_own_handler_is_kept_and_not_run, ON_WORKERS)
{
	signal(SIGURG, count_call);

	struct batchdev_ring *ring = new_worker(1, NEVER_IDLE_US, BATCHDEV_ANY_CPU);
	BATCH(batch);
	const int opened = block_worker(ring, batch);

	batchdev_ring_free(ring);
	check_abandoned(batch, opened);
	CHECK_EQ(trapped_calls, 0);
	CHECK(signal(SIGURG, SIG_DFL) == count_call);
}
