// SPDX-License-Identifier: MIT
/* batchdev_map() against direct calls, on the backend that BATCHDEV_BACKEND names. */

#include <batchdev.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/check.h"

enum {
	ROWS = 1500
};

static int64_t numbers[ROWS], values[ROWS];
static uint8_t statuses[ROWS];
static int errnos[ROWS];

static void check_stats(void)
{
	static const char *const choices[] = { "/", "/dev/null", "/dev/null/below", "" };
	static const char *paths[ROWS];
	static struct stat found[ROWS];
	struct batchdev_batch *batch = batchdev_new();
	const int op = batchdev_fstatat(batch, batchdev_int(AT_FDCWD), NULL, NULL, 0);
	const struct batchdev_column columns[] = {
		batchdev_column_ptrs(op, 1, paths),
		batchdev_column_buffers(op, 2, found, sizeof(*found)),
	};
	const struct batchdev_output output = { op, values, NULL };
	const struct batchdev_table table = { ROWS, columns, 2, &output, 1, errnos, { 0 } };

	for (size_t row = 0; row < ROWS; row++)
		paths[row] = choices[row % COUNT_OF(choices)];
	CHECK_EQ(batchdev_map(batch, &table, NULL), 0);
	for (size_t row = 0; row < ROWS; row++) {
		struct stat expected = { 0 };

		CHECK_EQ(values[row], OR_ERRNO(stat(paths[row], &expected)));
		CHECK_EQ(errnos[row], -values[row]);
		CHECK_EQ(found[row].st_ino, expected.st_ino);
	}
	CHECK_EQ(batchdev_get_status(batch, op), BATCHDEV_STATUS_NOT_RUN);
	batchdev_free(batch);
}

/* Adds its number to itself, length times over. The column replaces a reference. */
static void check_row_length(int length, size_t rows)
{
	struct batchdev_batch *batch = batchdev_new();
	const int zero = batchdev_add(batch, batchdev_int(0), batchdev_int(0));
	const int number = batchdev_add(batch, batchdev_ref(zero), batchdev_ref(zero));
	int sum = number;

	for (int i = 0; i < length; i++)
		sum = batchdev_add(batch, batchdev_ref(sum), batchdev_ref(number));

	const struct batchdev_column column = batchdev_column_ints(number, 1, numbers);
	const struct batchdev_output output = { sum, values, statuses };
	const struct batchdev_table table = { rows, &column, 1, &output, 1, NULL, { 0 } };

	CHECK_EQ(batchdev_map(batch, &table, NULL), 0);
	for (size_t row = 0; row < rows; row++) {
		CHECK_EQ(statuses[row], BATCHDEV_STATUS_OK);
		CHECK_EQ(values[row], numbers[row] * (length + 1));
	}
	batchdev_free(batch);
}

static int stop_once_a_row_is_done(void *context, bool signalled)
{
	(void)context;
	(void)signalled;
	return statuses[0] == BATCHDEV_STATUS_OK;
}

static void check_refusals_and_stopping(void)
{
	struct batchdev_batch *batch = batchdev_new();
	const int op = batchdev_add(batch, batchdev_int(0), batchdev_int(0));
	const struct batchdev_options stopping = { .check = stop_once_a_row_is_done };
	const struct batchdev_column bad[] = { batchdev_column_ints(op + 1, 0, numbers),
					       batchdev_column_ints(op, 6, numbers),
					       batchdev_column_ints(op, 0, NULL) };
	struct batchdev_output output = { -1, values, statuses };
	struct batchdev_table table = { ROWS, bad, 0, &output, 1, errnos, { 0 } };

	CHECK_EQ(batchdev_map(batch, NULL, NULL), -EINVAL);
	CHECK_EQ(batchdev_map(batch, &table, NULL), -EINVAL);
	output.op = op;
	table.column_count = 1;
	for (table.columns = bad; table.columns < bad + COUNT_OF(bad); table.columns++)
		CHECK_EQ(batchdev_map(batch, &table, NULL), -EINVAL);

	table.column_count = 0;
	memset(statuses, 0xff, sizeof(statuses));
	CHECK_EQ(batchdev_map(batch, &table, &stopping), -ECANCELED);
	CHECK_EQ(statuses[0], BATCHDEV_STATUS_OK);
	CHECK_EQ(statuses[ROWS - 1], BATCHDEV_STATUS_NOT_RUN);
	CHECK_EQ(values[ROWS - 1], BATCHDEV_NOT_RUN);
	batchdev_free(batch);
}

int main(void)
{
	for (int row = 0; row < ROWS; row++)
		numbers[row] = 7 * row - 100;
	check_stats();
	check_row_length(1, 0);
	check_row_length(1, ROWS);
	check_row_length(510, 5);
	check_row_length(1022, 3);
	check_row_length(5000, 3);
	check_refusals_and_stopping();
	return 0;
}
