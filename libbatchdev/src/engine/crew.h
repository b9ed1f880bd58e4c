/* SPDX-License-Identifier: MIT */
/*
 * The threads of one job. The calling thread leads: it works like the others, and it
 * alone calls the program back, so the others send it parcels. They are started as
 * work waits for them, which gives them the caller's rights, and they end with the job.
 */
#ifndef BD_ENGINE_CREW_H
#define BD_ENGINE_CREW_H

#include <pthread.h>

#include "growth.h"
#include "lane.h"

/* A member that has sent more than this waits until the leader has caught up. */
#define BD_MOST_UNOPENED ((size_t)3 << 20)
/* Parcels with just this much room are used again, to save faulting their pages in. */
#define BD_PARCEL_ROOM ((size_t)256 << 10)

/* A limit that several jobs share on the threads that they start. */
struct bd_thread_limit {
	/* Returns whether one more may start. */
	bool (*take)(void);
	void (*give)(void);
};

/* NULL, or the limit on this thread's jobs. The threads that they start inherit it. */
extern __thread const struct bd_thread_limit *bd_thread_limit;

struct bd_member {
	struct bd_lane lane;
	struct bd_crew *crew;
	struct bd_pace pace;
	/* The weight of its parcels that wait. */
	size_t unopened;
};

struct bd_parcel {
	struct bd_parcel *next;
	struct bd_member *sender;
	/* It is opened after the parcel whose end is its first. Both 0 if any order will do. */
	size_t first, end;
	size_t size, room, weight;
	_Alignas(8) char bytes[];
};

struct bd_crew {
	struct bd_member leader;
	/* What each started thread does. Non-zero ends the job, as it does from open. */
	int (*work)(struct bd_member *member);
	/* NULL if the leader will use bd_crew_take(). */
	int (*open)(struct bd_crew *crew, const struct bd_parcel *parcel);

	/* Guards the rest, and whatever the job's threads share. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct bd_growth growth;
	struct bd_crew_thread *threads;
	unsigned int running;
	/* A futex, which is 1 while the leader sleeps. Unlike a condition, a signal wakes it. */
	uint32_t leader_sleeps;
	int error;
	volatile sig_atomic_t stop;
	struct bd_parcel *parcels, *last_parcel, *empties;
	/* The end of the latest parcel opened. Only the leader changes it. */
	size_t opened;
};

/*
 * Set work and open first, and zero the rest. default_threads stands for a 0 in the
 * options. One thread may need this many descriptors at once.
 */
void bd_crew_init(struct bd_crew *crew, const struct batchdev_options *options,
		  uint64_t default_threads, int descriptors);

/* Wait for the others to finish or, given an error, stop them. Returns the job's error. */
int bd_crew_end(struct bd_crew *crew, int error);

static inline bool bd_member_leads(const struct bd_member *member)
{
	return member == &member->crew->leader;
}

/* True only for a leader that has started no thread. It needs no lock. */
static inline bool bd_member_is_alone(const struct bd_member *member)
{
	return bd_member_leads(member) && !member->crew->threads;
}

/* These three need the lock. If a thread can't start, the job goes on without. */
void bd_crew_start_thread(struct bd_member *member);
void bd_crew_wake(struct bd_crew *crew);
/* Wait for a change, which may be none. The leader opens parcels meanwhile. Non-zero: stop. */
int bd_crew_wait(struct bd_member *member);

/* For between chunks: the leader opens the parcels that are due. Non-zero: stop. */
int bd_crew_attend(struct bd_member *member);

/* An empty parcel, or NULL. One that is not sent goes to free(). */
struct bd_parcel *bd_crew_parcel(struct bd_crew *crew, size_t room);

/* The parcel is gone even if this fails. */
int bd_crew_send(struct bd_member *member, struct bd_parcel *parcel);

/* With the lock: the next parcel that is due, to be freed, or NULL. */
struct bd_parcel *bd_crew_take(struct bd_crew *crew);

#endif
