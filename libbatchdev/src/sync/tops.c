// SPDX-License-Identifier: MIT

#include "tops.h"

#include <stdlib.h>

#include "copy/top.h"
#include "listing.h"

static int check_source(struct bd_sync_worker *worker, struct bd_place source)
{
	const int is_empty = bd_is_empty_directory(&worker->copier, source, 0);

	if (is_empty <= 0)
		return is_empty;
	return bd_sync_has(worker, BATCHDEV_SYNC_DELETE) &&
			       !bd_sync_has(worker, BATCHDEV_SYNC_ALLOW_EMPTY)
		       ? -ENODATA
		       : 0;
}

static int check_destination(struct bd_sync_worker *worker, const struct bd_top *top)
{
	struct bd_sync *sync = worker->sync;
	struct stat status;
	const int error = bd_copier_fstat(&worker->copier, sync->top_fd, &status);

	sync->identities[BD_DESTINATION] = bd_identity_of(&status);
	return error || top->is_new ? error
				    : bd_top_check_unreached(&worker->copier, top, top->from,
							     sync->identities[BD_DESTINATION], "");
}

/* listing.c has another way, so these may fail. */
static void resolve(struct bd_sync *sync, int dir_fd)
{
	for (int side = 0; side < BD_SIDES; side++) {
		if (dir_fd == AT_FDCWD || *sync->tops[side] == '/')
			sync->real_tops[side] = realpath(sync->tops[side], NULL);
	}
}

int bd_sync_open_tops(struct bd_sync_worker *worker, enum bd_side *side)
{
	struct bd_sync *sync = worker->sync;
	const struct bd_traversal *traversal = worker->tree->traversal;
	const int dir_fd = traversal->options.dir_fd;
	struct bd_top top = { { dir_fd, sync->tops[BD_SOURCE] },
			      { dir_fd, sync->tops[BD_DESTINATION] },
			      &traversal->filter,
			      .may_exist = true,
			      .only_checks = bd_sync_is_dry(worker) };
	int result = check_source(worker, top.from);

	*side = BD_SOURCE;
	if (result)
		return result;
	result = bd_top_make(&worker->copier, &top);
	sync->identities[BD_SOURCE] = top.source;
	sync->top_is_new = top.is_new;
	if (result < 0) {
		*side = result == -EINVAL ? BD_SOURCE : BD_DESTINATION;
		return top.only_checks && top.is_new ? 0 : result == -EEXIST ? -ENOTDIR : result;
	}
	worker->cursor.top_fd = sync->top_fd = result;
	sync->has_listxattrat = bd_has_listxattrat(sync->top_fd);
	if (!sync->has_listxattrat)
		resolve(sync, dir_fd);
	return check_destination(worker, &top);
}

void bd_sync_close_tops(struct bd_sync *sync)
{
	bd_close(sync->top_fd);
	sync->top_fd = BD_NO_FD;
	for (int side = 0; side < BD_SIDES; side++) {
		free(sync->real_tops[side]);
		sync->real_tops[side] = NULL;
	}
}
