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
	wake_leader(crew);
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

struct bd_parcel *bd_crew_parcel(struct bd_crew *crew, size_t room)
{
	struct bd_parcel *parcel = NULL;

	if (room == BD_PARCEL_ROOM) {
		pthread_mutex_lock(&crew->lock);
		parcel = crew->empties;
		crew->empties = parcel ? parcel->next : NULL;
		pthread_mutex_unlock(&crew->lock);
	}
	if (!parcel)
		parcel = malloc(sizeof(*parcel) + room);
	if (parcel)
		*parcel = (struct bd_parcel){ .room = room, .weight = sizeof(*parcel) + room };
	return parcel;
}

static struct bd_parcel *unlink_due(struct bd_crew *crew)
{
	struct bd_parcel *parcel = crew->parcels;

	if (!parcel || parcel->first != crew->opened)
		return NULL;
	crew->parcels = parcel->next;
	return parcel;
}

/* Only now may its sender reuse what it points to. */
static void acknowledge(struct bd_crew *crew, const struct bd_parcel *parcel)
{
	const bool was_held_back = parcel->sender->unopened > BD_MOST_UNOPENED;

	parcel->sender->unopened -= parcel->weight;
	crew->opened = parcel->end;
	if (was_held_back || parcel->end)
		pthread_cond_broadcast(&crew->changed);
}

struct bd_parcel *bd_crew_take(struct bd_crew *crew)
{
	struct bd_parcel *parcel = unlink_due(crew);

	if (parcel)
		acknowledge(crew, parcel);
	return parcel;
}

static bool open_one(struct bd_crew *crew)
{
	struct bd_parcel *parcel = crew->open && !crew->error ? unlink_due(crew) : NULL;

	if (!parcel)
		return false;
	pthread_mutex_unlock(&crew->lock);

	const int error = crew->open(crew, parcel);

	pthread_mutex_lock(&crew->lock);
	if (error)
		crew->error = error;
	acknowledge(crew, parcel);
	if (parcel->room == BD_PARCEL_ROOM) {
		parcel->next = crew->empties;
		crew->empties = parcel;
	} else {
		free(parcel);
	}
	return true;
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
	if (open_one(crew) || crew->error)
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
	while (open_one(crew))
		continue;

	const int error = crew->error;

	pthread_mutex_unlock(&crew->lock);
	return error;
}

static void insert_in_order(struct bd_crew *crew, struct bd_parcel *parcel)
{
	struct bd_parcel **place = &crew->parcels;

	if (crew->parcels && crew->last_parcel->first <= parcel->first)
		place = &crew->last_parcel->next;
	while (*place && (*place)->first <= parcel->first)
		place = &(*place)->next;
	parcel->next = *place;
	*place = parcel;
	if (!parcel->next)
		crew->last_parcel = parcel;
}

int bd_crew_send(struct bd_member *member, struct bd_parcel *parcel)
{
	struct bd_crew *crew = member->crew;
	const bool may_wait = crew->open || !bd_member_leads(member);
	int error = 0;

	pthread_mutex_lock(&crew->lock);
	parcel->sender = member;
	member->unopened += parcel->weight;
	insert_in_order(crew, parcel);
	wake_leader(crew);
	while (!error && may_wait && member->unopened > BD_MOST_UNOPENED)
		error = bd_crew_wait(member);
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
	struct batchdev_report *report = crew->leader.lane.options.report;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (crew->threads) {
		struct bd_crew_thread *thread = crew->threads;

		pthread_join(thread->handle.id, NULL);
		if (thread->limit)
			thread->limit->give();
		if (report) {
			report->calls += thread->report.calls;
			report->crossings += thread->report.crossings;
		}
		crew->threads = thread->next;
		free(thread);
	}
	pthread_setcancelstate(cancel_state, NULL);
}

static void free_parcels(struct bd_parcel **list)
{
	while (*list) {
		struct bd_parcel *parcel = *list;

		*list = parcel->next;
		free(parcel);
	}
}

int bd_crew_end(struct bd_crew *crew, int error)
{
	if (crew->threads) {
		pthread_mutex_lock(&crew->lock);
		while (!error && (crew->running || (crew->open && crew->parcels)))
			error = bd_crew_wait(&crew->leader);
		if (!error)
			error = crew->error;
		stop_threads(crew);
		pthread_mutex_unlock(&crew->lock);
		join_threads(crew);
	}
	free_parcels(&crew->parcels);
	free_parcels(&crew->empties);
	return error;
}
