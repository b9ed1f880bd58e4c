/* SPDX-License-Identifier: MIT */
/*
 * A map whose memory follows the bytes that its rows read, not the room that they ask for.
 * The rows run a few at a time, with their room just past the bytes kept so far. What they
 * read is then moved down to join those.
 */
#ifndef BD_PACKED_H
#define BD_PACKED_H

#include <batchdev/map.h>

/* The buffer of one op, which returns the number of bytes that it filled. */
struct bd_packed {
	/* The room that a row needs. */
	size_t size;
	/* For each row: what the op returned, and where in data its bytes are. */
	const int64_t *filled;
	uint64_t *starts;
	/* A mapping, all zero past the bytes that are used. */
	char *data;
	size_t used, capacity;
	/* The rows before this one are packed. */
	size_t row;
};

/*
 * As batchdev_map(), but packed may have an entry for each column. Where that is not NULL,
 * the column's base is an offset into a row's room.
 * Room is found before a row runs, so -ENOMEM loses nothing that was read.
 */
int bd_map_packed(struct batchdev_batch *batch, const struct batchdev_table *table,
		  struct bd_packed *const *packed, size_t rows_at_once,
		  const struct batchdev_options *options);

/* Make room for this many more rows, from data + used on. Returns 0 or -ENOMEM. */
int bd_packed_reserve(struct bd_packed *packed, size_t rows);
/* Pack what the rows before this one have read. */
void bd_packed_keep(struct bd_packed *packed, size_t end);
void bd_packed_trim(struct bd_packed *packed);
/* Frees the data, not the structure. */
void bd_packed_free(struct bd_packed *packed);

#endif
