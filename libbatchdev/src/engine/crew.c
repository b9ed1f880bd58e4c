// SPDX-License-Identifier: MIT

#include "crew.h"

#include <linux/futex.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

#define STACK_SIZE ((size_t)512 << 10)
/* The leader's longest sleep, since options->check may have news that no signal brings. */
#define CHECK_PERIOD (10 * BD_MILLISECOND)
/* A signal that lands just before a call that blocks is lost, so it is sent again. */
#define FIRST_SIGNAL_PERIOD BD_MILLISECOND
#define LONGEST_SIGNAL_PERIOD (100 * BD_MILLISECOND)

struct bd_crew_thread {
	struct bd_member member;
	struct bd_crew_thread *next;
	struct bd_thread handle;
	const struct bd_thread_limit *limit;
	struct batchdev_report report;
	bool has_finished;
};

__thread const struct bd_thread_limit *bd_thread_limit;

void bd_crew_init(struct bd_crew *crew, const struct batchdev_options *options,
		  uint64_t default_threads, int descriptors)
{
	crew->leader.crew = crew;
	crew->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	crew->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	bd_lane_obey(&crew->leader.lane, options);
	bd_growth_init(&crew->growth,
		       options && options->threads ? options->threads : default_threads,
		       descriptors);
}

static void wake_leader(struct bd_crew *crew)
{
	if (!crew->leader_sleeps)
		return;
	crew->leader_sleeps = 0;
	bd_syscall3(SYS_futex, (long)&crew->leader_sleeps, FUTEX_WAKE_PRIVATE, 1);
}

void bd_crew_wake(struct bd_crew *crew)
{
	pthread_cond_broadcast(&crew->changed);
	wake_leader(crew);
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

void bd_crew_notify(struct bd_member *member)
{
	if (!bd_member_leads(member))
		move_counts(&member->crew->unreported, member->lane.options.report);
	wake_leader(member->crew);
}

void bd_crew_report(struct bd_crew *crew)
{
	move_counts(crew->leader.lane.options.report ?: &(struct batchdev_report){ 0 },
		    &crew->unreported);
}

/* Returns whether a signal cut it short. */
static bool sleep_unlocked(struct bd_crew *crew, int64_t most)
{
	const struct timespec timeout = bd_clock_timespec(most);

	crew->leader_sleeps = 1;
	pthread_mutex_unlock(&crew->lock);

	const long result = bd_syscall6(SYS_futex, (long)&crew->leader_sleeps, FUTEX_WAIT_PRIVATE,
					1, (long)&timeout, 0, 0);

	pthread_mutex_lock(&crew->lock);
	crew->leader_sleeps = 0;
	return result == -EINTR;
}

static void *run_thread(void *argument)
{
	struct bd_crew_thread *thread = argument;
	struct bd_crew *crew = thread->member.crew;

	bd_thread_limit = thread->limit;

	const int error = crew->work(&thread->member);

	pthread_mutex_lock(&crew->lock);
	if (!crew->error)
		crew->error = error;
	thread->has_finished = true;
	crew->running--;
	bd_crew_notify(&thread->member);
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

static bool start_within_limit(struct bd_crew_thread *thread)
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

void bd_crew_start_thread(struct bd_member *member)
{
	struct bd_crew *crew = member->crew;
	struct bd_crew_thread *thread = crew->stop ? NULL : calloc(1, sizeof(*thread));

	if (thread) {
		thread->member.crew = crew;
		thread->member.lane.options =
			(struct batchdev_options){ .backend = member->lane.options.backend,
						   .interrupt = &crew->stop,
						   .report = &thread->report,
						   .threads = 1 };
	}
	if (!thread || !start_within_limit(thread)) {
		free(thread);
		crew->growth.most = crew->growth.threads;
		return;
	}
	/* The first stays first, so that the leader can look at crew->threads with no lock. */
	struct bd_crew_thread **place = crew->threads ? &crew->threads->next : &crew->threads;

	thread->next = *place;
	*place = thread;
	crew->growth.threads++;
	crew->running++;
}

void bd_crew_stop_growing(struct bd_crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	crew->growth.most = crew->growth.threads;
	pthread_mutex_unlock(&crew->lock);
}

static bool serve(struct bd_crew *crew)
{
	return crew->serve && !crew->error && crew->serve(crew->serve_context);
}

int bd_crew_wait(struct bd_member *member)
{
	struct bd_crew *crew = member->crew;

	member->pace = (struct bd_pace){ 0 };
	if (!bd_member_leads(member)) {
		if (!crew->stop)
			pthread_cond_wait(&crew->changed, &crew->lock);
		return crew->stop ? -ECANCELED : 0;
	}
	if (serve(crew) || crew->error)
		return crew->error;

	const bool signalled = sleep_unlocked(crew, CHECK_PERIOD);

	pthread_mutex_unlock(&crew->lock);

	const bool abandoned = bd_lane_is_abandoned(&member->lane, signalled);

	pthread_mutex_lock(&crew->lock);
	return abandoned ? -ECANCELED : crew->error;
}

int bd_crew_attend(struct bd_member *member)
{
	struct bd_crew *crew = member->crew;

	if (!bd_member_leads(member) || bd_member_is_alone(member))
		return 0;
	pthread_mutex_lock(&crew->lock);
	while (serve(crew))
		continue;

	const int error = crew->error;

	pthread_mutex_unlock(&crew->lock);
	return error;
}

/* The driver does not look at the flag, and a call may block, so each also gets a signal. */
static void stop_threads(struct bd_crew *crew)
{
	__atomic_store_n(&crew->stop, 1, __ATOMIC_RELAXED);
	pthread_cond_broadcast(&crew->changed);
	for (int64_t period = FIRST_SIGNAL_PERIOD; crew->running; period *= 2) {
		for (struct bd_crew_thread *thread = crew->threads; thread; thread = thread->next) {
			if (!thread->has_finished)
				bd_thread_interrupt(&thread->handle);
		}
		period = (int64_t)bd_min(period, LONGEST_SIGNAL_PERIOD);
		sleep_unlocked(crew, period);
	}
}

static void join_threads(struct bd_crew *crew)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (crew->threads) {
		struct bd_crew_thread *thread = crew->threads;

		pthread_join(thread->handle.id, NULL);
		if (thread->limit)
			thread->limit->give();
		crew->threads = thread->next;
		free(thread);
	}
	pthread_setcancelstate(cancel_state, NULL);
}

int bd_crew_end(struct bd_crew *crew, int error)
{
	if (!crew->threads)
		return error;
	pthread_mutex_lock(&crew->lock);
	while (!error && (crew->running || serve(crew)))
		error = crew->running ? bd_crew_wait(&crew->leader) : 0;
	if (!error)
		error = crew->error;
	stop_threads(crew);
	bd_crew_report(crew);
	pthread_mutex_unlock(&crew->lock);
	join_threads(crew);
	return error;
}
