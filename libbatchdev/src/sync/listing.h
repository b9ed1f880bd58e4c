/* SPDX-License-Identifier: MIT */
/* What the destination has in the current directory. */
#ifndef BD_SYNC_LISTING_H
#define BD_SYNC_LISTING_H

#include "job.h"

/* How many entries one batch looks at. */
#define BD_SYNC_CHUNK 128

struct bd_sync_listing {
	/* The names that the source lacks, or that its filter has left out. */
	struct bd_entries extras;
	/* For each of the source's entries: the destination has just that name. */
	bool *is_listed;
	/* NULL, or for each: BATCHDEV_CHANGE_UPDATE if it was renamed, an error, or 0. */
	int *renames;
};

struct bd_sync_look {
	/* -ENOENT if the name is not listed. */
	struct batchdev_stat old;
	bool may_have_xattrs[BD_SIDES];
};

/* Fill in a zeroed one, and destroy it even after an error. A new directory is not read. */
int bd_sync_list(struct bd_sync_worker *worker, struct bd_sync_listing *listing, bool is_new);
void bd_sync_listing_destroy(struct bd_sync_listing *listing);

/* Look at up to BD_SYNC_CHUNK entries, from number first on. Non-zero ends the job. */
int bd_sync_look(struct bd_sync_worker *worker, const struct bd_sync_listing *listing, size_t first,
		 size_t count, struct bd_sync_look *looks);

/* 1, 0 or an error. The flags are for open. */
int bd_is_empty_directory(struct bd_copier *copier, struct bd_place place, int flags);

/* Whether attributes can be listed by a name below this descriptor, as from Linux 6.13 on. */
bool bd_has_listxattrat(int dir_fd);

#endif
