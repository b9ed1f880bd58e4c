// SPDX-License-Identifier: MIT
/* Rows of JSON. No string in them needs escaping. */

#include <inttypes.h>
#include <stdio.h>

#include "measure.h"

void begin_row(const struct plan *plan, const char *contender)
{
	printf("{\"workload\": \"%s\", \"contender\": \"%s\"", plan->workload->name, contender);
}

void print_costs(const char *key, const double *costs, size_t count)
{
	printf(", \"%s\": [", key);
	for (size_t index = 0; index < count; index++)
		printf("%s%.3f", index ? ", " : "", costs[index]);
	printf("]");
}

void end_row(const uint64_t *answers, size_t count, uint64_t expected)
{
	printf(", \"answers\": [");
	for (size_t index = 0; index < count; index++)
		printf("%s\"%" PRIx64 "\"", index ? ", " : "", answers[index]);
	printf("], \"expected\": \"%" PRIx64 "\"}\n", expected);
}

void print_absence(const struct plan *plan, const char *contender, const char *reason)
{
	begin_row(plan, contender);
	printf(", \"absent\": \"%s\"}\n", reason);
}
