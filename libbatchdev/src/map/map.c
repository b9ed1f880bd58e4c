// SPDX-License-Identifier: MIT
/* Lay a batch out many times over, then run that chunk again and again with new arguments. */

#include <batchdev/map.h>
#include <string.h>

#include "engine/executor.h"
#include "packed.h"
#include "shared/machine.h"

struct map {
	const struct batchdev_table *table;
	struct bd_packed *const *packed;
	size_t rows_at_once;
	struct bd_executor executor;
	size_t ops_per_row;
	size_t rows_per_chunk;
	/* The rows before this one have their outputs. */
	size_t row;
};

static struct bd_packed *packed_of(const struct map *map, size_t column)
{
	return map->packed ? map->packed[column] : NULL;
}

static bool is_valid(const struct map *map, const struct batchdev_batch *batch)
{
	const struct batchdev_table *table = map->table;

	if (!table || table->reserved[0] || table->reserved[1] ||
	    (table->column_count && !table->columns) || (table->output_count && !table->outputs))
		return false;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct batchdev_column *column = &table->columns[i];

		if (!bd_batch_has_op(batch, column->op) || column->position >= BATCHDEV_MAX_ARGS ||
		    column->by_address > 1 || (table->rows && !column->base && !packed_of(map, i)))
			return false;
	}
	for (size_t i = 0; i < table->output_count; i++) {
		if (!bd_batch_has_op(batch, table->outputs[i].op))
			return false;
	}
	return true;
}

/*
 * Abandoning a chunk reaches the clean-up ops of rows that never began. One that
 * refers to a result does not run there, but any other would.
 */
static bool rows_can_share_chunk(const struct batchdev_op *ops, size_t count)
{
	for (size_t op = 0; op < count; op++) {
		if ((ops[op].flags & BATCHDEV_OP_CLEANUP) && !ops[op].references)
			return false;
	}
	return true;
}

/* References and skips are relative, so each copy of the ops stands by itself. */
static int lay_out(struct map *map, const struct batchdev_batch *batch)
{
	const struct batchdev_table *table = map->table;
	const size_t size = map->ops_per_row * sizeof(*batch->ops);
	struct batchdev_op *ops = bd_batch_append(map->executor.batch, map->ops_per_row);

	if (!ops)
		return -ENOMEM;
	memcpy(ops, batch->ops, size);
	for (size_t i = 0; i < table->column_count; i++)
		ops[table->columns[i].op].references &= ~(1U << table->columns[i].position);

	map->rows_per_chunk = 1;
	if (map->ops_per_row < BD_OPS_PER_SUBMIT && rows_can_share_chunk(ops, map->ops_per_row))
		map->rows_per_chunk =
			bd_min(BD_OPS_PER_SUBMIT / map->ops_per_row, map->rows_at_once);
	for (size_t row = 1; row < map->rows_per_chunk && row < table->rows; row++) {
		ops = bd_batch_append(map->executor.batch, map->ops_per_row);
		if (!ops)
			return -ENOMEM;
		memcpy(ops, map->executor.batch->ops, size);
	}
	return 0;
}

static void fill(const struct map *map, size_t index, size_t rows)
{
	const struct batchdev_column *column = &map->table->columns[index];
	const struct bd_packed *packed = packed_of(map, index);
	const size_t ops_per_row = map->ops_per_row, stride = column->stride;
	const unsigned int position = column->position;
	const bool by_address = column->by_address;
	const char *cell = packed ? packed->data + packed->used + (uintptr_t)column->base
				  : (const char *)column->base + map->row * stride;
	struct batchdev_op *ops = map->executor.batch->ops + column->op;

	for (size_t row = 0; row < rows; row++, cell += stride) {
		uint64_t value = (uintptr_t)cell;

		if (!by_address)
			memcpy(&value, cell, sizeof(value));
		ops[row * ops_per_row].args[position] = value;
	}
}

static void collect_output(const struct map *map, struct batchdev_output output, size_t rows)
{
	const size_t ops_per_row = map->ops_per_row, first = map->row;
	const struct batchdev_result *results = map->executor.batch->results + output.op;

	for (size_t row = 0; output.values && row < rows; row++)
		output.values[first + row] = results[row * ops_per_row].value;
	for (size_t row = 0; output.statuses && row < rows; row++)
		output.statuses[first + row] = results[row * ops_per_row].status;
}

static int errno_of_row(const struct map *map, const struct batchdev_result *results)
{
	for (size_t op = 0; op < map->ops_per_row; op++) {
		if (results[op].status == BATCHDEV_STATUS_FAILED &&
		    !(map->executor.batch->ops[op].flags & BATCHDEV_OP_MAY_FAIL))
			return (int)-results[op].value;
	}
	return 0;
}

static void collect(struct map *map, size_t rows)
{
	const struct batchdev_table *table = map->table;

	for (size_t i = 0; i < table->output_count; i++)
		collect_output(map, table->outputs[i], rows);
	for (size_t row = 0; table->errnos && row < rows; row++)
		table->errnos[map->row + row] =
			errno_of_row(map, map->executor.batch->results + row * map->ops_per_row);
	map->row += rows;
	for (size_t i = 0; i < table->column_count; i++) {
		if (packed_of(map, i))
			bd_packed_keep(map->packed[i], map->row);
	}
}

static void mark_rest_not_run(const struct map *map)
{
	const struct batchdev_table *table = map->table;

	for (size_t row = map->row; row < table->rows; row++) {
		for (size_t i = 0; i < table->output_count; i++) {
			if (table->outputs[i].values)
				table->outputs[i].values[row] = BATCHDEV_NOT_RUN;
			if (table->outputs[i].statuses)
				table->outputs[i].statuses[row] = BATCHDEV_STATUS_NOT_RUN;
		}
		if (table->errnos)
			table->errnos[row] = 0;
	}
}

static int run_chunks(struct map *map)
{
	const struct batchdev_table *table = map->table;
	int error = 0;

	while (!error && map->row < table->rows) {
		const size_t left = table->rows - map->row;
		const size_t rows = bd_min(left, map->rows_per_chunk);

		for (size_t i = 0; i < table->column_count; i++) {
			if (packed_of(map, i) &&
			    bd_packed_reserve(map->packed[i], bd_min(left, map->rows_at_once)))
				return -ENOMEM;
			fill(map, i, rows);
		}
		map->executor.batch->count = rows * map->ops_per_row;
		map->executor.batch->stamp = 0;
		error = bd_executor_run(&map->executor);
		collect(map, rows);
	}
	return error;
}

int bd_map_packed(struct batchdev_batch *batch, const struct batchdev_table *table,
		  struct bd_packed *const *packed, size_t rows_at_once,
		  const struct batchdev_options *options)
{
	struct map map = { table, packed, rows_at_once, .ops_per_row = batch->count };
	int error = bd_batch_is_busy(batch) ? -EBUSY : bd_batch_prepare(batch);

	if (error)
		return error;
	if (!is_valid(&map, batch))
		return -EINVAL;
	if (batch->count) {
		bd_executor_obey(&map.executor, options);
		error = bd_executor_open(&map.executor, 0);
		if (!error)
			error = lay_out(&map, batch);
		if (!error)
			error = run_chunks(&map);
		bd_executor_close(&map.executor);
	}
	mark_rest_not_run(&map);
	for (size_t i = 0; packed && i < table->column_count; i++) {
		if (packed[i])
			bd_packed_trim(packed[i]);
	}
	return error;
}

int batchdev_map(struct batchdev_batch *batch, const struct batchdev_table *table,
		 const struct batchdev_options *options)
{
	return bd_map_packed(batch, table, NULL, SIZE_MAX, options);
}
