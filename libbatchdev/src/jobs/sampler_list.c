// SPDX-License-Identifier: MIT

#include "sampler_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define FIRST_CAPACITY 16

static size_t *bucket_of(const struct bd_sampler_list *list, uint32_t hash)
{
	return &list->buckets[hash & (list->capacity - 1)];
}

static void append(struct bd_sampler_list *list, struct bd_sampled entry)
{
	size_t *bucket = bucket_of(list, entry.hash);

	entry.older = *bucket;
	list->entries[list->count++] = entry;
	*bucket = list->count;
}

void bd_sampler_list_close_gaps(struct bd_sampler_list *list)
{
	const size_t count = list->count;

	memset(list->buckets, 0, list->capacity * sizeof(*list->buckets));
	list->count = list->gaps = 0;
	for (size_t i = 0; i < count; i++) {
		if (list->entries[i].path)
			append(list, list->entries[i]);
	}
}

static int make_room(struct bd_sampler_list *list)
{
	if (list->gaps <= list->capacity / 2) {
		const size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
		struct bd_sampled *entries = realloc(list->entries, capacity * sizeof(*entries));

		if (!entries)
			return -ENOMEM;
		list->entries = entries;

		size_t *buckets = realloc(list->buckets, capacity * sizeof(*buckets));

		if (!buckets)
			return -ENOMEM;
		list->buckets = buckets;
		list->capacity = capacity;
	}
	bd_sampler_list_close_gaps(list);
	return 0;
}

int bd_sampler_list_add(struct bd_sampler_list *list, const char *path)
{
	if (list->count == list->capacity && make_room(list))
		return -ENOMEM;

	const struct bd_sampled entry = { .path = strdup(path),
					  .may_be_held = bd_path_may_be_held(path),
					  .file.fd = -1,
					  .hash = bd_hash_name(path, strlen(path)) };

	if (!entry.path)
		return -ENOMEM;
	append(list, entry);
	list->holdable += entry.may_be_held;
	return 0;
}

int bd_sampler_list_remove(struct bd_sampler_list *list, const char *path)
{
	if (!list->count)
		return -ENOENT;

	size_t *link = bucket_of(list, bd_hash_name(path, strlen(path)));

	while (*link && strcmp(list->entries[*link - 1].path, path) != 0)
		link = &list->entries[*link - 1].older;
	if (!*link)
		return -ENOENT;

	struct bd_sampled *entry = &list->entries[*link - 1];

	*link = entry->older;
	bd_kept_file_close(&entry->file);
	free(entry->path);
	entry->path = NULL;
	list->holdable -= entry->may_be_held;
	list->gaps++;
	return 0;
}

void bd_sampler_list_free(struct bd_sampler_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		bd_kept_file_close(&list->entries[i].file);
		free(list->entries[i].path);
	}
	free(list->buckets);
	free(list->entries);
}
