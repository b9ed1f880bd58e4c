// SPDX-License-Identifier: MIT

#include "map/packed.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int resize(struct bd_packed *packed, size_t capacity)
{
	char *data = packed->data ? mremap(packed->data, packed->capacity, capacity, MREMAP_MAYMOVE)
				  : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data == MAP_FAILED)
		return -ENOMEM;
	packed->data = data;
	packed->capacity = capacity;
	return 0;
}

static int make_room(struct bd_packed *packed, size_t rows)
{
	const size_t needed = packed->used + rows * packed->size;

	/* Growing by a fraction keeps the time linear, but is not worth failing for. */
	if (needed <= packed->capacity || !resize(packed, needed + needed / 8))
		return 0;
	return resize(packed, needed);
}

static void pack(struct bd_packed *packed, size_t end)
{
	for (size_t from = packed->used; packed->row < end; packed->row++, from += packed->size) {
		const int64_t filled = packed->filled[packed->row];
		/* With MSG_TRUNC, recv returns more than it stored. */
		const size_t most = filled < 0 ? 0 : (size_t)filled;
		const size_t length = most < packed->size ? most : packed->size;
		const size_t gap = from - packed->used, vacated = gap < length ? gap : length;

		if (vacated) {
			memmove(packed->data + packed->used, packed->data + from, length);
			/* It may also store less, which must not show another row's bytes. */
			memset(packed->data + from + length - vacated, 0, vacated);
		}
		packed->starts[packed->row] = packed->used;
		packed->used += length;
	}
}

/* Some rows of the whole table, as a table of their own. */
struct part {
	struct batchdev_table table;
	struct batchdev_column *columns;
	struct batchdev_output *outputs;
};

static int select_rows(struct part *part, const struct batchdev_table *whole,
		       struct bd_packed *const *packed, size_t first, size_t rows)
{
	for (size_t i = 0; i < whole->column_count; i++) {
		const struct batchdev_column *column = &whole->columns[i];

		if (packed[i] && make_room(packed[i], rows))
			return -ENOMEM;
		part->columns[i] = *column;
		part->columns[i].base =
			packed[i] ? packed[i]->data + packed[i]->used + (uintptr_t)column->base
				  : (const char *)column->base + first * column->stride;
	}
	for (size_t i = 0; i < whole->output_count; i++) {
		part->outputs[i] = whole->outputs[i];
		part->outputs[i].values += first;
		part->outputs[i].statuses += first;
	}
	part->table = *whole;
	part->table.rows = rows;
	part->table.columns = part->columns;
	part->table.outputs = part->outputs;
	part->table.errnos += first;
	return 0;
}

static void mark_not_run(const struct batchdev_table *table, size_t first)
{
	for (size_t i = 0; i < table->output_count; i++) {
		for (size_t row = first; row < table->rows; row++) {
			table->outputs[i].values[row] = BATCHDEV_NOT_RUN;
			table->outputs[i].statuses[row] = BATCHDEV_STATUS_NOT_RUN;
		}
	}
}

int bd_map_packed(struct batchdev_batch *batch, const struct batchdev_table *table,
		  struct bd_packed *const *packed, size_t rows_at_once,
		  const struct batchdev_options *options)
{
	struct part part = { .columns = calloc(table->column_count, sizeof(*part.columns)),
			     .outputs = calloc(table->output_count, sizeof(*part.outputs)) };
	int error = part.columns && part.outputs ? 0 : -ENOMEM;
	size_t row = 0;

	while (!error && row < table->rows) {
		const size_t left = table->rows - row;
		const size_t rows = left < rows_at_once ? left : rows_at_once;

		error = select_rows(&part, table, packed, row, rows);
		if (error)
			break;
		error = batchdev_map(batch, &part.table, options);
		row += rows;
		for (size_t i = 0; i < table->column_count; i++) {
			if (packed[i])
				pack(packed[i], row);
		}
	}
	mark_not_run(table, row);
	/* A mapping can't be empty. */
	for (size_t i = 0; i < table->column_count; i++) {
		if (packed[i] && packed[i]->data)
			resize(packed[i], packed[i]->used + 1);
	}
	free(part.columns);
	free(part.outputs);
	return error;
}

void bd_packed_free(struct bd_packed *packed)
{
	if (packed->data)
		munmap(packed->data, packed->capacity);
}
