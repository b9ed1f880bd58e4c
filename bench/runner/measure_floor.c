// SPDX-License-Identifier: MIT
/* Driving the floor module through sysfs. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "measure.h"
#include "support.h"

#define FLOOR "/sys/kernel/batch_floor/"
#define SAMPLES 31

static void set(const char *path, const long *numbers, size_t count)
{
	char text[256];
	const int fd = must(open(path, O_WRONLY), path);
	size_t length = 0;

	for (size_t index = 0; index < count; index++)
		length += snprintf(text + length, sizeof(text) - length, "%s%ld", index ? " " : "",
				   numbers[index]);
	must(write(fd, text, length), path);
	close(fd);
}

static void print_figure(const char *name, double loops)
{
	char path[sizeof(FLOOR "median")];

	snprintf(path, sizeof(path), FLOOR "%s", name);
	printf(", \"%s\": %.3f", name, (double)read_field(path, "") / loops);
}

static void print_histogram(double loops)
{
	char *rest = (char *)read_text(FLOOR "histogram");

	printf(", \"histogram\": [");
	for (const char *separator = ""; rest[0] && rest[1]; separator = ", ") {
		const double bound = strtod(rest, &rest);

		printf("%s[%.3f, %ld]", separator, bound / loops, strtol(rest, &rest, 10));
	}
	printf("]");
}

void measure_floor(const struct plan *plan, long loops, const struct settings *settings)
{
	static const char *const figures[] = { "min", "median", "p90", "p95", "mad" };
	const struct workload *workload = plan->workload;
	long call[1 + BATCHDEV_MAX_ARGS] = { plan->steps->nr };
	const long samples = SAMPLES;
	int64_t expected;

	if (workload->steps > 1 || workload->single_shot) {
		print_absence(plan, "floor", "not one call that can be repeated");
		return;
	}
	for (size_t position = 0; position < plan->steps->argc; position++)
		call[1 + position] = plan->steps->args[position].value;
	workload->direct(&expected, 1);

	set(FLOOR "call", call, LENGTH_OF(call));
	set(FLOOR "loops", &loops, 1);
	let_clean_up(settings);
	set(FLOOR "run", &samples, 1);

	const uint64_t answer = read_field(FLOOR "answer", "");

	begin_row(plan, "floor");
	printf(", \"n\": %ld", loops);
	for (size_t index = 0; index < LENGTH_OF(figures); index++)
		print_figure(figures[index], (double)loops);
	print_histogram((double)loops);
	end_row(&answer, 1, expected);
}
