// SPDX-License-Identifier: MIT

#include "independent.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/inode_set.h"

/* With automatic threads, a shorter job would end before a second thread had paid for itself. */
#define FEWEST_ITEMS 256
/* Ends a survey, and is no error. */
#define UNPROVEN 1

struct survey {
	struct bd_executor executor;
	/* The directories that gain names, which are all on this device. */
	struct bd_inode_set changed;
	dev_t device;
	/* The directory that was found last. */
	struct stat parent;
};

static int find_parent(struct survey *survey, const struct bd_paths *paths, size_t index)
{
	char path[PATH_MAX];
	int error = 0;

	if (bd_shares_parent(paths, index))
		return 0;
	if (!bd_parent_path(bd_path_at(paths, index), path))
		return UNPROVEN;

	const int64_t result = bd_executor_call(
		&survey->executor,
		BD_CALL(newfstatat, paths->dir_fd, (uintptr_t)path, (uintptr_t)&survey->parent, 0),
		&error);

	if (error)
		return error;
	if (!survey->changed.count)
		survey->device = survey->parent.st_dev;
	/* Another file system, such as an overlay, may show the same directory as another inode. */
	return result < 0 || survey->parent.st_dev != survey->device ? UNPROVEN : 0;
}

static int survey_names(struct survey *survey, const struct bd_paths *names, size_t count,
			uint8_t *directories)
{
	for (size_t index = 0; index < count; index++) {
		const int result = find_parent(survey, names, index);

		if (result)
			return result;
		if (bd_inode_set_add(&survey->changed, survey->device, survey->parent.st_ino) < 0)
			return UNPROVEN;
		directories[index] = survey->parent.st_ino * BD_GOLDEN_RATIO >> 58;
	}
	return survey->changed.count > 1 ? 0 : UNPROVEN;
}

static int survey_sources(struct survey *survey, const struct bd_paths *sources, size_t count)
{
	for (size_t index = 0; index < count; index++) {
		const int result = find_parent(survey, sources, index);

		if (result)
			return result;
		if (bd_inode_set_has(&survey->changed, survey->device, survey->parent.st_ino))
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

	struct survey survey = { 0 };
	uint8_t *found = malloc(count);
	int result = UNPROVEN;

	bd_executor_obey(&survey.executor, options);
	if (found && !bd_executor_open(&survey.executor, 1))
		result = survey_names(&survey, names, count, found);
	if (!result && sources)
		result = survey_sources(&survey, sources, count);
	bd_executor_close(&survey.executor);
	bd_inode_set_destroy(&survey.changed);
	if (result)
		free(found);
	else
		*directories = found;
	return result < 0 ? result : 0;
}
