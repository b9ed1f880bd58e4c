// SPDX-License-Identifier: MIT

#include "thread_group.h"

#include <linux/futex.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

#define STACK_SIZE ((size_t)512 << 10)
/* The caller's longest sleep, since options->check may have news that no signal brings. */
#define CHECK_PERIOD (10 * BD_MILLISECOND)
/* A signal that lands just before a call that blocks is lost, so it is sent again. */
#define FIRST_SIGNAL_PERIOD BD_MILLISECOND
#define LONGEST_SIGNAL_PERIOD (100 * BD_MILLISECOND)

struct bd_group_thread {
	struct bd_worker worker;
	struct bd_group_thread *next;
	struct bd_thread handle;
	const struct bd_thread_limit *limit;
	struct batchdev_report report;
	bool has_finished;
};

__thread const struct bd_thread_limit *bd_thread_limit;

void bd_group_init(struct bd_thread_group *group, const struct batchdev_options *options,
		   uint64_t default_threads, int descriptors)
{
	group->caller.group = group;
	group->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	group->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	bd_executor_obey(&group->caller.executor, options);
	bd_growth_init(&group->growth,
		       options && options->threads ? options->threads : default_threads,
		       descriptors);
}

static void wake_caller(struct bd_thread_group *group)
{
	if (!group->caller_sleeps)
		return;
	group->caller_sleeps = 0;
	bd_syscall3(SYS_futex, (long)&group->caller_sleeps, FUTEX_WAKE_PRIVATE, 1);
}

void bd_group_wake(struct bd_thread_group *group)
{
	pthread_cond_broadcast(&group->changed);
	wake_caller(group);
}

static void move_counts(struct batchdev_report *total, struct batchdev_report *part)
{
	total->calls += part->calls;
	total->crossings += part->crossings;
	if (!total->backend) {
		total->backend = part->backend;
		total->reason = part->reason;
	}
	*part = (struct batchdev_report){ 0 };
}

void bd_group_notify(struct bd_worker *worker)
{
	if (!bd_worker_is_caller(worker))
		move_counts(&worker->group->unreported, worker->executor.options.report);
	wake_caller(worker->group);
}

void bd_group_report(struct bd_thread_group *group)
{
	move_counts(group->caller.executor.options.report ?: &(struct batchdev_report){ 0 },
		    &group->unreported);
}

/* Returns whether a signal cut it short. */
static bool sleep_unlocked(struct bd_thread_group *group, int64_t most)
{
	const struct timespec timeout = bd_clock_timespec(most);

	group->caller_sleeps = 1;
	pthread_mutex_unlock(&group->lock);

	const long result = bd_syscall6(SYS_futex, (long)&group->caller_sleeps, FUTEX_WAIT_PRIVATE,
					1, (long)&timeout, 0, 0);

	pthread_mutex_lock(&group->lock);
	group->caller_sleeps = 0;
	return result == -EINTR;
}

static void *run_thread(void *argument)
{
	struct bd_group_thread *thread = argument;
	struct bd_thread_group *group = thread->worker.group;

	bd_thread_limit = thread->limit;

	const int error = group->work(&thread->worker);

	pthread_mutex_lock(&group->lock);
	if (!group->error)
		group->error = error;
	thread->has_finished = true;
	group->running--;
	bd_group_notify(&thread->worker);
	pthread_mutex_unlock(&group->lock);
	return NULL;
}

static bool start_within_limit(struct bd_group_thread *thread)
{
	thread->limit = bd_thread_limit;
	if (thread->limit && !thread->limit->take())
		return false;
	if (!bd_thread_start(&thread->handle, STACK_SIZE, false, run_thread, thread))
		return true;
	if (thread->limit)
		thread->limit->give();
	return false;
}

void bd_group_start_thread(struct bd_worker *worker)
{
	struct bd_thread_group *group = worker->group;
	struct bd_group_thread *thread = group->stop ? NULL : calloc(1, sizeof(*thread));

	if (thread) {
		thread->worker.group = group;
		thread->worker.executor.options =
			(struct batchdev_options){ .backend = worker->executor.options.backend,
						   .interrupt = &group->stop,
						   .report = &thread->report,
						   .threads = 1 };
	}
	if (!thread || !start_within_limit(thread)) {
		free(thread);
		group->growth.most = group->growth.threads;
		return;
	}
	/* The first stays first, so that the caller can look at group->threads with no lock. */
	struct bd_group_thread **place = group->threads ? &group->threads->next : &group->threads;

	thread->next = *place;
	*place = thread;
	group->growth.threads++;
	group->running++;
}

void bd_group_stop_growing(struct bd_thread_group *group)
{
	pthread_mutex_lock(&group->lock);
	group->growth.most = group->growth.threads;
	pthread_mutex_unlock(&group->lock);
}

static bool serve(struct bd_thread_group *group)
{
	return group->serve && !group->error && group->serve(group->serve_context);
}

int bd_group_wait(struct bd_worker *worker)
{
	struct bd_thread_group *group = worker->group;

	worker->pace = (struct bd_pace){ 0 };
	if (!bd_worker_is_caller(worker)) {
		if (!group->stop)
			pthread_cond_wait(&group->changed, &group->lock);
		return group->stop ? -ECANCELED : 0;
	}
	if (serve(group) || group->error)
		return group->error;

	const bool signalled = sleep_unlocked(group, CHECK_PERIOD);

	pthread_mutex_unlock(&group->lock);

	const bool abandoned = bd_executor_is_abandoned(&worker->executor, signalled);

	pthread_mutex_lock(&group->lock);
	return abandoned ? -ECANCELED : group->error;
}

int bd_group_attend(struct bd_worker *worker)
{
	struct bd_thread_group *group = worker->group;

	if (!bd_worker_is_caller(worker) || bd_worker_is_alone(worker))
		return 0;
	pthread_mutex_lock(&group->lock);
	while (serve(group))
		continue;

	const int error = group->error;

	pthread_mutex_unlock(&group->lock);
	return error;
}

/* The driver does not look at the flag, and a call may block, so each also gets a signal. */
static void stop_threads(struct bd_thread_group *group)
{
	__atomic_store_n(&group->stop, 1, __ATOMIC_RELAXED);
	pthread_cond_broadcast(&group->changed);
	for (int64_t period = FIRST_SIGNAL_PERIOD; group->running; period *= 2) {
		for (struct bd_group_thread *thread = group->threads; thread;
		     thread = thread->next) {
			if (!thread->has_finished)
				bd_thread_interrupt(&thread->handle);
		}
		period = (int64_t)bd_min(period, LONGEST_SIGNAL_PERIOD);
		sleep_unlocked(group, period);
	}
}

static void join_threads(struct bd_thread_group *group)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (group->threads) {
		struct bd_group_thread *thread = group->threads;

		pthread_join(thread->handle.id, NULL);
		if (thread->limit)
			thread->limit->give();
		group->threads = thread->next;
		free(thread);
	}
	pthread_setcancelstate(cancel_state, NULL);
}

int bd_group_end(struct bd_thread_group *group, int error)
{
	if (!group->threads)
		return error;
	pthread_mutex_lock(&group->lock);
	while (!error && (group->running || serve(group)))
		error = group->running ? bd_group_wait(&group->caller) : 0;
	if (!error)
		error = group->error;
	stop_threads(group);
	bd_group_report(group);
	pthread_mutex_unlock(&group->lock);
	join_threads(group);
	return error;
}
