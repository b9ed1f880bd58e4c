/* SPDX-License-Identifier: MIT */
/*
 * The threads of one job. The calling thread leads: it works like the others, and it
 * alone calls the program back, so the others send it results by a queue. They are started as
 * work waits for them, which gives them the caller's rights, and they end with the job.
 */
#ifndef BD_ENGINE_CREW_H
#define BD_ENGINE_CREW_H

#include <pthread.h>

#include "growth.h"
#include "lane.h"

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
};

struct bd_crew {
	struct bd_member leader;
	/* What each started thread does. Non-zero ends the job. */
	int (*work)(struct bd_member *member);
	void *context;
	/* A queue's: what the leader does, with the lock, before it sleeps. False if nothing. */
	bool (*serve)(void *context);
	void *serve_context;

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
	/* What started threads have done, and the leader has not yet reported. */
	struct batchdev_report unreported;
};

/*
 * Set work and context first, and zero the rest. default_threads stands for a 0 in the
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

/* Start no more threads. */
void bd_crew_stop_growing(struct bd_crew *crew);

/* These five need the lock. If a thread can't start, the job goes on without. */
void bd_crew_start_thread(struct bd_member *member);
void bd_crew_wake(struct bd_crew *crew);
/* Wake only the leader, and hand over the counts of this thread's calls. */
void bd_crew_notify(struct bd_member *member);
/* For the leader: add the counts that it was handed to its options' report. */
void bd_crew_report(struct bd_crew *crew);
/* Wait for a change, which may be none. The leader serves meanwhile. Non-zero: stop. */
int bd_crew_wait(struct bd_member *member);

/* For between chunks: the leader serves what is due. Non-zero: stop. */
int bd_crew_attend(struct bd_member *member);

#endif
