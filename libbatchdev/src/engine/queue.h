/* SPDX-License-Identifier: MIT */
/*
 * The bounded queue that brings a job's results to the calling thread, in order.
 *
 *   any thread: writer -> messages, in order of index -> pushed to a receiver, or pulled
 *
 * A record is some bytes, or a negative size alone. A writer packs consecutive records into a
 * message, so that the lock is taken once for many, and waits while the queue is full.
 */
#ifndef BD_ENGINE_QUEUE_H
#define BD_ENGINE_QUEUE_H

#include <batchdev/jobs.h>

#include "thread_group.h"

/* Messages with just this capacity are used again, to save faulting their pages in. */
#define BD_MESSAGE_CAPACITY ((size_t)256 << 10)
/* As a writer's index: its records follow whatever was queued before them. */
#define BD_ANY_ORDER SIZE_MAX

struct bd_queue {
	struct bd_thread_group *group;
	batchdev_receiver *receive;
	void *context;
	unsigned int generation;

	/* Under the thread group's lock: the messages that wait, and the bytes that they take. */
	struct bd_message *messages, *last, *spares;
	size_t weight;
	/* The index of the first record that has not been taken. Only the caller changes it. */
	size_t due;
	/* The index for the next record that has BD_ANY_ORDER. */
	size_t unordered;

	/* The caller's: the message in hand, and where its next record is. */
	struct bd_message *taken;
	size_t offset;
};

/* Set the first four fields, and zero the rest. */
struct bd_writer {
	struct bd_queue *queue;
	struct bd_worker *worker;
	/* Of the next record. It may be set again after a flush. */
	size_t index;
	/* The least for a message. With 0, each record is a message, and is queued at once. */
	size_t capacity;
	struct bd_message *message;
	/* Once it is not 0, the writer does nothing and the job should end. */
	int error;
};

/*
 * With a receiver, the caller gives it each record whenever it waits for the thread group, attends
 * to it or ends it, and a result that is not 0 ends the job. With NULL, the caller pulls.
 */
void bd_queue_init(struct bd_queue *queue, struct bd_thread_group *group,
		   batchdev_receiver *receive, void *context);
/* After bd_group_end(). */
void bd_queue_destroy(struct bd_queue *queue);

/* True in a child of fork, which has no threads and may find the lock held. */
static inline bool bd_queue_is_inherited(const struct bd_queue *queue)
{
	return queue->group && queue->generation != bd_generation;
}

/* Where the next record's bytes can be made in place, aligned to 8, or NULL. */
void *bd_writer_reserve(struct bd_writer *writer, size_t size);
/* These return the writer's error. The data is copied, unless it is what was reserved. */
int bd_writer_add(struct bd_writer *writer, const void *data, ssize_t size);
int bd_writer_flush(struct bd_writer *writer);
/* Flush, and wait until the caller has taken every record before this index. */
int bd_writer_await_turn(struct bd_writer *writer, size_t index);
/* Drop what has not been flushed. A writer whose capacity is 0 has nothing once it has added. */
void bd_writer_close(struct bd_writer *writer);

/* With the lock: whether a message is waiting that the caller could take. */
bool bd_queue_has_due(const struct bd_queue *queue);
/* The same, but a lone message does not count: the caller may not have woken for it yet. */
bool bd_queue_has_backlog(const struct bd_queue *queue);
/* Whether a record is in hand, after taking the next message if need be. It never waits. */
bool bd_queue_take(struct bd_queue *queue);
/* The next record of the message in hand, if any. It is good until another message is taken. */
bool bd_queue_pull(struct bd_queue *queue, const void **data, ssize_t *size);
/* With the lock: the caller has got the record that is due in some other way. */
void bd_queue_skip(struct bd_queue *queue);

#endif
