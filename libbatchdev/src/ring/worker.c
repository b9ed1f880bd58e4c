// SPDX-License-Identifier: MIT

#include "worker.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>

#include "base/syscall.h"
#include "base/thread.h"

/* A signal that lands just before a call blocks does not end it, so signals keep coming. */
#define INTERRUPT_PERIOD_NS 5000000

struct bd_ring_worker {
	struct bd_thread thread;
	uint32_t idle_us;
	sem_t started;
	int cpu;
	int start_error;

	/* The need-wake-up flag, and the futex on which the worker sleeps. */
	uint32_t asleep;
	uint64_t wakeups;

	/*
	 * The lock guards the timer, which sends the signal, and what it is meant for.
	 * A child of fork never takes it, as it may only free the ring.
	 */
	pthread_mutex_t lock;
	int timer;
	bool interrupting;
	uint32_t interrupted_index;
};

static void set_interrupting(struct bd_ring_worker *worker, bool on)
{
	const struct itimerspec period = { .it_value.tv_nsec = on,
					   .it_interval.tv_nsec = on ? INTERRUPT_PERIOD_NS : 0 };

	if (on)
		bd_thread_prepare_interrupt(&worker->thread);
	worker->interrupting = on;
	bd_syscall6(SYS_timer_settime, worker->timer, 0, (long)&period, 0, 0, 0);
}

static uint32_t current_index(const struct batchdev_ring *ring)
{
	return __atomic_load_n(ring->mapping->sq_head, __ATOMIC_SEQ_CST);
}

void bd_ring_worker_interrupt(struct batchdev_ring *ring, uint32_t index)
{
	struct bd_ring_worker *worker = ring->worker;

	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	if (current_index(ring) == index) {
		worker->interrupted_index = index;
		set_interrupting(worker, true);
	}
	pthread_mutex_unlock(&worker->lock);
}

void bd_ring_worker_leave_alone(struct batchdev_ring *ring)
{
	struct bd_ring_worker *worker = ring->worker;

	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	if (worker->interrupting && !ring->stopping &&
	    current_index(ring) != worker->interrupted_index)
		set_interrupting(worker, false);
	pthread_mutex_unlock(&worker->lock);
}

/* The worker raises its flag and then looks for work, so one side sees the other. */
void bd_ring_worker_wake(struct bd_ring_worker *worker)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&worker->asleep, __ATOMIC_RELAXED) ||
	    !__atomic_exchange_n(&worker->asleep, 0, __ATOMIC_SEQ_CST))
		return;
	worker->wakeups++;
	bd_syscall3(SYS_futex, (long)&worker->asleep, FUTEX_WAKE_PRIVATE, 1);
}

static void sleep_until_woken(struct batchdev_ring *ring, struct bd_ring_worker *worker)
{
	__atomic_store_n(&worker->asleep, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&worker->asleep, __ATOMIC_SEQ_CST) && !bd_ring_has_work(ring) &&
	       !bd_ring_is_stopping(ring))
		bd_syscall3(SYS_futex, (long)&worker->asleep, FUTEX_WAIT_PRIVATE, 1);
	__atomic_store_n(&worker->asleep, 0, __ATOMIC_RELAXED);
}

/* The worker pins itself, as musl has no thread attribute for it. */
static long pin(int cpu)
{
	cpu_set_t cpus;

	if (cpu == BATCHDEV_ANY_CPU)
		return 0;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return bd_syscall3(SYS_sched_setaffinity, 0, sizeof(cpus), (long)&cpus);
}

static void *work(void *argument)
{
	struct batchdev_ring *ring = argument;
	struct bd_ring_worker *worker = ring->worker;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = worker->thread.signal };

#ifdef sigev_notify_thread_id
	event.sigev_notify_thread_id = gettid();
#else
	event._sigev_un._tid = gettid();
#endif
	long error = pin(worker->cpu);

	if (!error)
		error = bd_syscall3(SYS_timer_create, CLOCK_MONOTONIC, (long)&event,
				    (long)&worker->timer);
	pthread_setname_np(pthread_self(), "batchdev-worker");
	worker->start_error = (int)error;
	ring->worker_id = error ? 0 : gettid();
	sem_post(&worker->started);
	if (error)
		return NULL;

	while (!bd_ring_is_stopping(ring)) {
		const bool busy = bd_ring_serve(ring, worker->idle_us);

		/* A cancelled entry keeps the ring attended until it is reaped. */
		if (bd_ring_is_attended(ring))
			bd_ring_worker_leave_alone(ring);
		if (!busy)
			sleep_until_woken(ring, worker);
	}
	return NULL;
}

int batchdev_ring_start_worker(struct batchdev_ring *ring, unsigned int idle_us, int cpu)
{
	if (bd_ring_is_inherited(ring))
		return -ECHILD;
	if (ring->worker)
		return -EBUSY;
	if (cpu < BATCHDEV_ANY_CPU || cpu >= CPU_SETSIZE)
		return -EINVAL;

	struct bd_ring_worker *worker = ring->worker = malloc(sizeof(*worker));

	if (!worker)
		return -ENOMEM;
	/* The doorbell takes 0 to mean no polling, and then would not come back for a waiter. */
	*worker = (struct bd_ring_worker){ .idle_us = idle_us ? idle_us : 1,
					   .cpu = cpu,
					   .lock = PTHREAD_MUTEX_INITIALIZER };
	sem_init(&worker->started, 0, 0);

	int error = bd_thread_start(&worker->thread, 0, false, work, ring);

	while (!error && sem_wait(&worker->started))
		continue;
	if (!error && (error = worker->start_error))
		pthread_join(worker->thread.id, NULL);
	if (error) {
		free(worker);
		ring->worker = NULL;
	}
	return error;
}

void bd_ring_worker_stop(struct batchdev_ring *ring)
{
	struct bd_ring_worker *worker = ring->worker;

	pthread_mutex_lock(&worker->lock);
	__atomic_store_n(&ring->stopping, true, __ATOMIC_SEQ_CST);
	set_interrupting(worker, true);
	pthread_mutex_unlock(&worker->lock);
	bd_ring_worker_wake(worker);
	pthread_join(worker->thread.id, NULL);
	bd_syscall3(SYS_timer_delete, worker->timer, 0, 0);
	free(worker);
	ring->worker = NULL;
}

bool batchdev_ring_needs_wakeup(const struct batchdev_ring *ring)
{
	return ring->worker && __atomic_load_n(&ring->worker->asleep, __ATOMIC_RELAXED);
}

uint64_t batchdev_ring_wakeups(const struct batchdev_ring *ring)
{
	return ring->worker ? ring->worker->wakeups : 0;
}
