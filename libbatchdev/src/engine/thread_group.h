/* SPDX-License-Identifier: MIT */
/*
 * The threads of one job. The calling thread leads: it works like the others, and it
 * alone calls the program back, so the others send it results by a queue. They are started as
 * work waits for them, which gives them the caller's rights, and they end with the job.
 */
#ifndef BD_ENGINE_THREAD_GROUP_H
#define BD_ENGINE_THREAD_GROUP_H

#include <pthread.h>

#include "growth.h"
#include "executor.h"

/* A limit that several jobs share on the threads that they start. */
struct bd_thread_limit {
	/* Returns whether one more may start. */
	bool (*take)(void);
	void (*give)(void);
};

/* NULL, or the limit on this thread's jobs. The threads that they start inherit it. */
extern __thread const struct bd_thread_limit *bd_thread_limit;

struct bd_worker {
	struct bd_executor executor;
	struct bd_thread_group *group;
	struct bd_pace pace;
};

struct bd_thread_group {
	struct bd_worker caller;
	/* What each started thread does. Non-zero ends the job. */
	int (*work)(struct bd_worker *worker);
	void *context;
	/* A queue's: what the caller does, with the lock, before it sleeps. False if nothing. */
	bool (*serve)(void *context);
	void *serve_context;

	/* Guards the rest, and whatever the job's threads share. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct bd_growth growth;
	struct bd_group_thread *threads;
	unsigned int running;
	/* A futex, which is 1 while the caller sleeps. Unlike a condition, a signal wakes it. */
	uint32_t caller_sleeps;
	int error;
	volatile sig_atomic_t stop;
	/* What started threads have done, and the caller has not yet reported. */
	struct batchdev_report unreported;
};

/*
 * Set work and context first, and zero the rest. default_threads stands for a 0 in the
 * options. One thread may need this many descriptors at once.
 */
void bd_group_init(struct bd_thread_group *group, const struct batchdev_options *options,
		   uint64_t default_threads, int descriptors);

/* Wait for the others to finish or, given an error, stop them. Returns the job's error. */
int bd_group_end(struct bd_thread_group *group, int error);

static inline bool bd_worker_is_caller(const struct bd_worker *worker)
{
	return worker == &worker->group->caller;
}

/* True only for a caller that has started no thread. It needs no lock. */
static inline bool bd_worker_is_alone(const struct bd_worker *worker)
{
	return bd_worker_is_caller(worker) && !worker->group->threads;
}

/* Start no more threads. */
void bd_group_stop_growing(struct bd_thread_group *group);

/* These five need the lock. If a thread can't start, the job goes on without. */
void bd_group_start_thread(struct bd_worker *worker);
void bd_group_wake(struct bd_thread_group *group);
/* Wake only the caller, and hand over the counts of this thread's calls. */
void bd_group_notify(struct bd_worker *worker);
/* For the caller: add the counts that it was handed to its options' report. */
void bd_group_report(struct bd_thread_group *group);
/* Wait for a change, which may be none. The caller serves meanwhile. Non-zero: stop. */
int bd_group_wait(struct bd_worker *worker);

/* For between chunks: the caller serves what is due. Non-zero: stop. */
int bd_group_attend(struct bd_worker *worker);

#endif
