/* SPDX-License-Identifier: MIT */
/* What makes a write atomic: a temporary file beside the path, which is renamed into place. */
#ifndef BD_JOBS_WRITE_REPLACE_H
#define BD_JOBS_WRITE_REPLACE_H

#include "write_inherit.h"
#include "write_row.h"

/* The chunk's room holds one for each row. */
struct bd_replacement {
	/* What the path leads to. */
	struct batchdev_stat old;
	bool is_link;
	/* Empty if the name would be too long. */
	char temporary[PATH_MAX];
	char full_name[BD_FULL_NAME_MAX];
};

/* Look at the chunk's old files, and name the temporary ones. */
void bd_replace_prepare(struct bd_chunk *chunk, uint64_t salt);

/* Add the ops that make the temporary file, or return why the path can't be replaced. */
int bd_replace_add_open(struct bd_chunk *chunk, size_t row, struct bd_write_row *ops, mode_t mode);
void bd_replace_add_rename(struct bd_chunk *chunk, size_t row);

/* For a row whose batch ended before its chmod was done. Returns the item's error. */
int bd_replace_inherit(struct bd_chunk *chunk, size_t row, int fd);

/* Remove the temporary file of the job's item with this index. */
void bd_replace_discard(const struct bd_job *job, size_t index, uint64_t salt);

#endif
