// SPDX-License-Identifier: MIT

#include "independent.h"

#include <limits.h>
#include <stdlib.h>

/* With automatic threads, a shorter job would end before a second thread had paid for itself. */
#define FEWEST_ITEMS 256
/* Ends a survey, and is no error. */
#define UNPROVEN 1

struct survey {
	struct bd_executor executor;
	/* The directories that gain names. One may be listed many times. */
	uint64_t *inodes;
	size_t count;
	dev_t device;
};

static int find_parent(struct survey *survey, const struct bd_paths *paths, size_t index,
		       uint64_t *inode)
{
	const char *path = bd_path_at(paths, index);
	const size_t length = bd_parent_length(path);
	char parent[PATH_MAX];
	struct stat status = { 0 };
	int64_t result;

	if (length + sizeof(".") > sizeof(parent))
		return UNPROVEN;
	memcpy(mempcpy(parent, path, length), ".", sizeof("."));

	const int error = bd_executor_call(
		&survey->executor,
		BD_CALL(newfstatat, paths->dir_fd, (uintptr_t)parent, (uintptr_t)&status, 0),
		&result);

	if (error)
		return error;
	if (!survey->count)
		survey->device = status.st_dev;
	*inode = status.st_ino;
	/* Another file system, such as an overlay, may show the same directory as another inode. */
	return result < 0 || status.st_dev != survey->device ? UNPROVEN : 0;
}

static int survey_names(struct survey *survey, const struct bd_paths *names, size_t count,
			uint8_t *directories)
{
	uint64_t inode = 0;

	for (size_t index = 0; index < count; index++) {
		if (!bd_shares_parent(names, index)) {
			const int result = find_parent(survey, names, index, &inode);

			if (result)
				return result;
			survey->inodes[survey->count++] = inode;
		}
		directories[index] = inode * UINT64_C(0x9e3779b97f4a7c15) >> 58;
	}
	return survey->count > 1 ? 0 : UNPROVEN;
}

static int compare(const void *first, const void *second)
{
	const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

static int survey_sources(struct survey *survey, const struct bd_paths *sources, size_t count)
{
	qsort(survey->inodes, survey->count, sizeof(*survey->inodes), compare);
	for (size_t index = 0; index < count; index++) {
		if (bd_shares_parent(sources, index))
			continue;

		uint64_t inode = 0;
		const int result = find_parent(survey, sources, index, &inode);

		if (result)
			return result;
		if (bsearch(&inode, survey->inodes, survey->count, sizeof(inode), compare))
			return UNPROVEN;
	}
	return 0;
}

int bd_prove_independent(const struct bd_paths *names, const struct bd_paths *sources, size_t count,
			 uint8_t **directories, const struct batchdev_options *options)
{
	*directories = NULL;
	if (!options || options->threads < 2 ||
	    count < (options->threads == BATCHDEV_THREADS_AUTO ? FEWEST_ITEMS : 2))
		return 0;

	struct survey survey = { .inodes = calloc(count, sizeof(*survey.inodes)) };
	uint8_t *found = malloc(count);
	int result = UNPROVEN;

	bd_executor_obey(&survey.executor, options);
	if (found && survey.inodes && !bd_executor_open(&survey.executor, 1))
		result = survey_names(&survey, names, count, found);
	if (!result && sources)
		result = survey_sources(&survey, sources, count);
	bd_executor_close(&survey.executor);
	free(survey.inodes);
	if (result)
		free(found);
	else
		*directories = found;
	return result < 0 ? result : 0;
}
