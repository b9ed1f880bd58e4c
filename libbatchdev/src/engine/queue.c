// SPDX-License-Identifier: MIT

#include "queue.h"

#include <stdlib.h>
#include <string.h>

/* The queue is full once it holds this much for each thread that was started. */
#define WEIGHT_PER_THREAD ((size_t)3 << 20)

struct record {
	ssize_t size;
	char data[];
};

struct bd_message {
	struct bd_message *next;
	/* The indexes of its records. The first moves up as they are pulled. */
	size_t first, end;
	size_t size, capacity;
	_Alignas(struct record) char bytes[];
};

static size_t space_for(ssize_t size)
{
	const size_t unit = sizeof(struct record);

	return unit + (size > 0 ? ((size_t)size + unit - 1) / unit * unit : 0);
}

static size_t weight_of(const struct bd_message *message)
{
	return sizeof(*message) + message->capacity;
}

static struct bd_message *new_message(struct bd_queue *queue, size_t capacity)
{
	struct bd_message *message = NULL;

	if (capacity == BD_MESSAGE_CAPACITY) {
		pthread_mutex_lock(&queue->group->lock);
		message = queue->spares;
		queue->spares = message ? message->next : NULL;
		pthread_mutex_unlock(&queue->group->lock);
	}
	if (!message)
		message = malloc(sizeof(*message) + capacity);
	if (message)
		*message = (struct bd_message){ .capacity = capacity };
	return message;
}

void *bd_writer_reserve(struct bd_writer *writer, size_t size)
{
	const size_t space = space_for((ssize_t)size);

	if (writer->message && space > writer->message->capacity - writer->message->size) {
		bd_writer_flush(writer);
		bd_writer_close(writer);
	}
	if (!writer->message && !writer->error)
		writer->message = new_message(writer->queue,
					      space > writer->capacity ? space : writer->capacity);
	if (!writer->message || writer->error)
		return NULL;
	return ((struct record *)(writer->message->bytes + writer->message->size))->data;
}

int bd_writer_add(struct bd_writer *writer, const void *data, ssize_t size)
{
	char *place = bd_writer_reserve(writer, size > 0 ? size : 0);

	if (!place)
		return writer->error = writer->error ? writer->error : -ENOMEM;

	struct bd_message *message = writer->message;

	if (size > 0 && data != place)
		memcpy(place, data, size);
	((struct record *)place - 1)->size = size;
	message->size += space_for(size);
	message->end++;
	return message->capacity > writer->capacity ? bd_writer_flush(writer) : 0;
}

static void insert_in_order(struct bd_queue *queue, struct bd_message *message)
{
	struct bd_message **place = &queue->messages;

	if (queue->messages && queue->last->first <= message->first)
		place = &queue->last->next;
	while (*place && (*place)->first <= message->first)
		place = &(*place)->next;
	message->next = *place;
	*place = message;
	if (!message->next)
		queue->last = message;
	queue->weight += weight_of(message);
}

/* A few bytes go in a copy, or messages that are almost empty would fill the queue. */
static struct bd_message *detach(struct bd_writer *writer)
{
	struct bd_message *message = writer->message;
	struct bd_message *copy =
		message->size < message->capacity / 8 && message->capacity == writer->capacity
			? malloc(sizeof(*copy) + message->size)
			: NULL;

	if (!copy) {
		writer->message = NULL;
		return message;
	}
	memcpy(copy, message, sizeof(*copy) + message->size);
	copy->capacity = copy->size;
	message->size = message->end = 0;
	return copy;
}

int bd_writer_flush(struct bd_writer *writer)
{
	struct bd_queue *queue = writer->queue;
	struct bd_thread_group *group = queue->group;

	if (writer->error || !writer->message || !writer->message->size)
		return writer->error;

	struct bd_message *message = detach(writer);

	pthread_mutex_lock(&group->lock);

	size_t *index = writer->index == BD_ANY_ORDER ? &queue->unordered : &writer->index;
	const size_t end = *index + message->end;
	const bool may_wait = queue->receive || !bd_worker_is_caller(writer->worker);

	message->first = *index;
	message->end = *index = end;
	insert_in_order(queue, message);
	bd_group_notify(writer->worker);
	/* Later messages may fill the queue, so a writer goes on once its own has been taken. */
	while (!writer->error && may_wait && queue->due < end &&
	       queue->weight > WEIGHT_PER_THREAD * (group->growth.threads - 1))
		writer->error = bd_group_wait(writer->worker);
	pthread_mutex_unlock(&group->lock);
	return writer->error;
}

int bd_writer_await_turn(struct bd_writer *writer, size_t index)
{
	struct bd_queue *queue = writer->queue;

	bd_writer_flush(writer);
	pthread_mutex_lock(&queue->group->lock);
	while (!writer->error && queue->due < index)
		writer->error = bd_group_wait(writer->worker);
	pthread_mutex_unlock(&queue->group->lock);
	return writer->error;
}

void bd_writer_close(struct bd_writer *writer)
{
	free(writer->message);
	writer->message = NULL;
}

bool bd_queue_has_due(const struct bd_queue *queue)
{
	return queue->messages && queue->messages->first <= queue->due;
}

bool bd_queue_has_backlog(const struct bd_queue *queue)
{
	return bd_queue_has_due(queue) && queue->messages->next;
}

bool bd_queue_pull(struct bd_queue *queue, const void **data, ssize_t *size)
{
	struct bd_message *message = queue->taken;

	if (!message || message->first == message->end)
		return false;

	const struct record *record = (const void *)(message->bytes + queue->offset);

	*data = record->size < 0 ? NULL : record->data;
	*size = record->size;
	queue->offset += space_for(record->size);
	message->first++;
	return true;
}

static void drop_taken(struct bd_queue *queue)
{
	struct bd_message *message = queue->taken;

	if (message && message->capacity == BD_MESSAGE_CAPACITY) {
		message->next = queue->spares;
		queue->spares = message;
	} else {
		free(message);
	}
	queue->taken = NULL;
}

static bool take_due(struct bd_queue *queue)
{
	const void *data;
	ssize_t size;

	if (!bd_queue_has_due(queue))
		return false;
	queue->taken = queue->messages;
	queue->messages = queue->taken->next;
	queue->offset = 0;
	while (queue->taken->first < queue->due && bd_queue_pull(queue, &data, &size))
		continue;
	return true;
}

static void let_writers_go_on(struct bd_queue *queue)
{
	queue->weight -= weight_of(queue->taken);
	if (queue->due < queue->taken->end)
		queue->due = queue->taken->end;
	bd_group_wake(queue->group);
}

void bd_queue_skip(struct bd_queue *queue)
{
	queue->due++;
	bd_group_wake(queue->group);
}

static bool has_record(const struct bd_queue *queue)
{
	return queue->taken && queue->taken->first < queue->taken->end;
}

bool bd_queue_take(struct bd_queue *queue)
{
	if (has_record(queue) || !queue->group || bd_queue_is_inherited(queue))
		return has_record(queue);
	pthread_mutex_lock(&queue->group->lock);
	do
		drop_taken(queue);
	while (take_due(queue) && (let_writers_go_on(queue), !has_record(queue)));
	pthread_mutex_unlock(&queue->group->lock);
	return has_record(queue);
}

/* A message counts until it has been received, so that a large one is not joined by another. */
static bool push_one(void *context)
{
	struct bd_queue *queue = context;
	struct bd_thread_group *group = queue->group;
	const void *data;
	ssize_t size;
	int error = 0;

	if (!take_due(queue))
		return false;
	pthread_mutex_unlock(&group->lock);
	while (!error && bd_queue_pull(queue, &data, &size))
		error = queue->receive(queue->context, queue->taken->first - 1, data, size);
	pthread_mutex_lock(&group->lock);
	if (error)
		group->error = error;
	let_writers_go_on(queue);
	drop_taken(queue);
	return true;
}

void bd_queue_init(struct bd_queue *queue, struct bd_thread_group *group,
		   batchdev_receiver *receive, void *context)
{
	*queue = (struct bd_queue){ group, receive, context, .generation = bd_generation };
	group->serve = receive ? push_one : NULL;
	group->serve_context = queue;
}

static void free_messages(struct bd_message **list)
{
	while (*list) {
		struct bd_message *message = *list;

		*list = message->next;
		free(message);
	}
}

void bd_queue_destroy(struct bd_queue *queue)
{
	free(queue->taken);
	queue->taken = NULL;
	/* In a child of fork, a thread may have left these half changed. */
	if (bd_queue_is_inherited(queue) && queue->group->threads)
		return;
	free_messages(&queue->messages);
	free_messages(&queue->spares);
}
