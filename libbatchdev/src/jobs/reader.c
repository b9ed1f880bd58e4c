// SPDX-License-Identifier: MIT
/*
 * The caller leads a crew of two. The other runs the read job on each lot of paths, and sends
 * the contents as parcels, so the crew's limit on those is what bounds memory. With no other
 * thread, the caller does the same for a few paths at a time.
 */

#include "reader.h"

#include <stdlib.h>

#include "base/fork.h"
#include "engine/crew.h"
#include "read.h"

/* As for any thread of the read job. */
#define DESCRIPTORS 2
/* So many short files can't take more than 8 MiB. */
#define MOST_READ_ALONE 256
/* Ends a read job, and is no error. */
#define ENOUGH 1

/* The paths of one batchdev_reader_add(), followed by their text. */
struct lot {
	struct lot *next;
	size_t count, done;
	const char *paths[];
};

/* In a parcel, each file is one of these. */
struct record {
	ssize_t size;
	char data[];
};

struct batchdev_reader {
	/* First, so that a pointer to the crew is one to the reader. Its lock guards the next two.
	 */
	struct bd_crew crew;
	struct lot *lots, *last_lot;
	struct batchdev_report unreported;

	int dir_fd;
	size_t max_size;
	/* For the read job. 0 until the first file is wanted. */
	uint64_t threads;
	unsigned int generation;
	int error;
	/* Paths that were added and not yet given. */
	size_t owed;
	/* The parcel in hand, and how much of it has been given. */
	struct bd_parcel *parcel;
	size_t given;
};

struct packer {
	struct bd_member *member;
	struct lot *lot;
	struct bd_parcel *parcel;
	int error;
};

static size_t space_for(ssize_t size)
{
	const size_t unit = sizeof(struct record);

	return unit + (size > 0 ? ((size_t)size + unit - 1) / unit * unit : 0);
}

static void send_parcel(struct packer *packer)
{
	struct bd_parcel *parcel = packer->parcel;

	packer->parcel = NULL;
	if (parcel && parcel->size && !packer->error)
		packer->error = bd_crew_send(packer->member, parcel);
	else
		free(parcel);
}

/* Where a record of this size can go next, or NULL. */
static struct record *place_for(struct packer *packer, ssize_t size)
{
	const size_t space = space_for(size);

	if (packer->parcel && space > packer->parcel->room - packer->parcel->size)
		send_parcel(packer);
	if (!packer->parcel && !packer->error)
		packer->parcel = bd_crew_parcel(packer->member->crew,
						space > BD_PARCEL_ROOM ? space : BD_PARCEL_ROOM);
	return packer->parcel ? (void *)(packer->parcel->bytes + packer->parcel->size) : NULL;
}

static void *lend(void *context, size_t size)
{
	struct record *record = place_for(context, (ssize_t)size);

	return record ? record->data : NULL;
}

static int receive(void *context, size_t index, const void *data, ssize_t size)
{
	struct packer *packer = context;
	struct record *record = place_for(packer, size);

	(void)index;
	if (!record)
		record = place_for(packer, size = -ENOMEM);
	if (!record)
		return packer->error ? packer->error : -ENOMEM;
	if (size > 0 && data != record->data)
		memcpy(record->data, data, size);
	record->size = size;
	packer->parcel->size += space_for(size);
	packer->lot->done++;
	if (packer->parcel->room > BD_PARCEL_ROOM)
		send_parcel(packer);

	/* A long file ends its batch, so stopping after one loses nothing that was read. */
	if (bd_member_leads(packer->member) && size > (ssize_t)BD_READ_SLOT_SIZE &&
	    packer->member->unopened > BD_MOST_UNOPENED)
		return ENOUGH;
	return packer->error;
}

static void add_counts(struct batchdev_report *total, const struct batchdev_report *part)
{
	total->calls += part->calls;
	total->crossings += part->crossings;
	if (part->backend) {
		total->backend = part->backend;
		total->reason = part->reason;
	}
}

/* Read and send up to this many paths of the first lot. */
static int read_lot(struct bd_member *member, struct lot *lot, size_t most)
{
	struct batchdev_reader *reader = (struct batchdev_reader *)member->crew;
	struct packer packer = { .member = member, .lot = lot };
	const struct bd_sink sink = { receive, lend, &packer };
	struct batchdev_options options = member->lane.options;
	struct batchdev_report report = { 0 };

	options.threads = reader->threads;
	options.report = &report;

	const int error = bd_read_files(reader->dir_fd, lot->paths + lot->done,
					bd_min(most, lot->count - lot->done), reader->max_size,
					&sink, &options);

	pthread_mutex_lock(&reader->crew.lock);
	add_counts(&reader->unreported, &report);
	if (lot->done == lot->count) {
		reader->lots = lot->next;
		free(lot);
	}
	pthread_mutex_unlock(&reader->crew.lock);
	send_parcel(&packer);
	return error < 0 ? error : packer.error;
}

static int read_ahead(struct bd_member *member)
{
	struct batchdev_reader *reader = (struct batchdev_reader *)member->crew;
	int error = 0;

	while (!error) {
		pthread_mutex_lock(&reader->crew.lock);
		while (!error && !reader->lots)
			error = bd_crew_wait(member);

		struct lot *lot = reader->lots;

		pthread_mutex_unlock(&reader->crew.lock);
		if (!error)
			error = read_lot(member, lot, SIZE_MAX);
	}
	return error;
}

int batchdev_reader_new(struct batchdev_reader **reader, int dir_fd, size_t max_size)
{
	if (!reader)
		return -EINVAL;

	struct batchdev_reader *made = *reader = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	made->dir_fd = dir_fd;
	made->max_size = max_size;
	made->crew.work = read_ahead;
	bd_crew_init(&made->crew, NULL, 2, DESCRIPTORS);
	return 0;
}

/* Its thread is gone, and may have left the lock held and its work half done. */
static bool is_orphaned(const struct batchdev_reader *reader)
{
	return reader->crew.threads && reader->generation != bd_generation;
}

static int end(struct batchdev_reader *reader, int error)
{
	if (reader->error)
		return reader->error;
	reader->error = error;
	if (is_orphaned(reader))
		return error;
	/* The latest options may be gone. */
	bd_lane_obey(&reader->crew.leader.lane, NULL);
	bd_crew_end(&reader->crew, error);
	while (reader->lots) {
		struct lot *lot = reader->lots;

		reader->lots = lot->next;
		free(lot);
	}
	return error;
}

void batchdev_reader_free(struct batchdev_reader *reader)
{
	if (!reader)
		return;
	end(reader, -ECANCELED);
	free(reader->parcel);
	free(reader);
}

static struct lot *copy_paths(const char *const *paths, size_t count)
{
	size_t size = sizeof(struct lot);

	for (size_t index = 0; index < count; index++)
		size += sizeof(*paths) + strlen(paths[index]) + 1;

	struct lot *lot = malloc(size);

	if (!lot)
		return NULL;
	*lot = (struct lot){ .count = count };

	char *text = (char *)(lot->paths + count);

	for (size_t index = 0; index < count; index++) {
		lot->paths[index] = text;
		text = stpcpy(text, paths[index]) + 1;
	}
	return lot;
}

int batchdev_reader_add(struct batchdev_reader *reader, const char *const *paths, size_t count)
{
	if (!reader || !bd_paths_are_whole(&BD_PATHS(reader->dir_fd, paths), count))
		return -EINVAL;
	if (reader->error || is_orphaned(reader))
		return end(reader, -ECHILD);
	if (!count)
		return 0;

	struct lot *lot = copy_paths(paths, count);

	if (!lot)
		return -ENOMEM;
	pthread_mutex_lock(&reader->crew.lock);
	*(reader->lots ? &reader->last_lot->next : &reader->lots) = lot;
	reader->last_lot = lot;
	bd_crew_wake(&reader->crew);
	pthread_mutex_unlock(&reader->crew.lock);
	reader->owed += count;
	return 0;
}

static bool has_record(const struct batchdev_reader *reader)
{
	return reader->parcel && reader->given < reader->parcel->size;
}

/* Give up the parcel in hand, and wait for the next. */
static int next_parcel(struct batchdev_reader *reader)
{
	struct bd_crew *crew = &reader->crew;
	struct bd_parcel *used = reader->parcel;
	int error = 0;

	reader->parcel = NULL;
	reader->given = 0;
	if (used && used->room != BD_PARCEL_ROOM) {
		free(used);
		used = NULL;
	}
	pthread_mutex_lock(&crew->lock);
	if (used) {
		used->next = crew->empties;
		crew->empties = used;
	}
	while (!error && !(reader->parcel = bd_crew_take(crew))) {
		if (crew->threads) {
			error = bd_crew_wait(&crew->leader);
			continue;
		}
		pthread_mutex_unlock(&crew->lock);
		error = read_lot(&crew->leader, reader->lots, MOST_READ_ALONE);
		pthread_mutex_lock(&crew->lock);
	}
	if (crew->leader.lane.options.report)
		add_counts(crew->leader.lane.options.report, &reader->unreported);
	reader->unreported = (struct batchdev_report){ 0 };
	pthread_mutex_unlock(&crew->lock);
	return error;
}

static void begin(struct batchdev_reader *reader, uint64_t threads)
{
	struct bd_crew *crew = &reader->crew;

	reader->generation = bd_generation;
	pthread_mutex_lock(&crew->lock);
	if (threads > 1 && bd_growth_is_due(&crew->growth, &crew->leader.pace))
		bd_crew_start_thread(&crew->leader);
	if (!crew->threads)
		reader->threads = 1;
	else
		reader->threads = threads == BATCHDEV_THREADS_AUTO ? threads : threads - 1;
	pthread_mutex_unlock(&crew->lock);
}

int bd_reader_fill(struct batchdev_reader *reader, const struct batchdev_options *options)
{
	if (reader->error || is_orphaned(reader))
		return end(reader, -ECHILD);
	if (has_record(reader) || !reader->owed)
		return reader->owed > 0;
	bd_lane_obey(&reader->crew.leader.lane, options);
	if (!reader->threads)
		begin(reader,
		      options && options->threads ? options->threads : BATCHDEV_THREADS_AUTO);

	const int error = next_parcel(reader);

	return error ? end(reader, error) : 1;
}

bool bd_reader_take(struct batchdev_reader *reader, const void **data, ssize_t *size)
{
	if (!has_record(reader))
		return false;

	const struct record *record = (const void *)(reader->parcel->bytes + reader->given);

	*data = record->size < 0 ? NULL : record->data;
	*size = record->size;
	reader->given += space_for(record->size);
	reader->owed--;
	return true;
}

int batchdev_reader_next(struct batchdev_reader *reader, const void **data, ssize_t *size,
			 const struct batchdev_options *options)
{
	const int result = reader && data && size ? bd_reader_fill(reader, options) : -EINVAL;

	return result > 0 ? bd_reader_take(reader, data, size) : result;
}
