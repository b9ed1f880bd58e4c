/* SPDX-License-Identifier: MIT */
/* Run one batch for each row of a table of arguments, many rows to a crossing. */
#ifndef BATCHDEV_MAP_H
#define BATCHDEV_MAP_H

#include <batchdev/batch.h>

BATCHDEV_BEGIN_DECLS

/* Each row's value for one argument. Make one with a batchdev_column_*() function. */
struct batchdev_column {
	int op;
	unsigned int position; /* of the argument, counting from 0 */
	const void *base;
	size_t stride;	     /* bytes from one row to the next */
	uint64_t by_address; /* 1: the argument is base + row * stride; 0: the 8 bytes there */
};

static inline struct batchdev_column batchdev_column_ints(int op, unsigned int position,
							  const int64_t *values)
{
	struct batchdev_column column = { op, position, values, sizeof(*values), 0 };

	return column;
}

/* An array of pointers of any type, such as paths. */
static inline struct batchdev_column batchdev_column_ptrs(int op, unsigned int position,
							  const void *pointers)
{
	struct batchdev_column column = { op, position, pointers, sizeof(void *), 0 };

	return column;
}

/* Each row gets the address of its own element of an array, such as a buffer to fill. */
static inline struct batchdev_column batchdev_column_buffers(int op, unsigned int position,
							     const void *first, size_t stride)
{
	struct batchdev_column column = { op, position, first, stride, 1 };

	return column;
}

/* Where one op's results go. Each array has an element for each row, or is NULL. */
struct batchdev_output {
	int op;
	int64_t *values;   /* as batchdev_get_result() */
	uint8_t *statuses; /* as batchdev_get_status() */
};

struct batchdev_table {
	size_t rows;
	const struct batchdev_column *columns;
	size_t column_count;
	const struct batchdev_output *outputs;
	size_t output_count;
	/* If not NULL: the errno of each row's first failure without BATCHDEV_OP_MAY_FAIL, or 0. */
	int *errnos;
	uint64_t reserved[2];
};

/*
 * Run the batch once for each row, in order, with the columns in place of the
 * arguments that they name. A jump to BATCHDEV_END ends only its own row, and a
 * row's failure does not stop the next. The batch keeps its own arguments and
 * results. Working memory is that of 1,024 ops, or of one row if that is larger.
 *
 * Returns as batchdev_run(); also -ENOMEM, or -EINVAL if the table names an op
 * or a position that does not exist. Unless the batch or the table is refused,
 * every output is written: the ops of rows that were not reached did not run.
 */
int batchdev_map(struct batchdev_batch *batch, const struct batchdev_table *table,
		 const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
