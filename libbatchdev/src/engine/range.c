// SPDX-License-Identifier: MIT

#include "range.h"

/* With automatic threads, fewer items than this are not worth handing over. */
#define SHORTEST_RANGE 16
/* So that the threads end together, a range is this small a part of what is left. */
#define RANGES_PER_THREAD 2

static uint64_t directory_bit(const struct bd_job *job, size_t index)
{
	if (job->directories)
		return UINT64_C(1) << job->directories[index];
	return UINT64_C(1) << (bd_parent_hash(bd_path_at(&job->paths, index)) >> 58);
}

static size_t range_length(const struct bd_job *job, const struct bd_growth *growth, size_t done,
			   size_t left)
{
	if (growth->most == 1)
		return left;

	const size_t threads = growth->is_automatic ? growth->threads + 1 : growth->most;
	const size_t shortest = growth->is_automatic ? SHORTEST_RANGE : 1;
	size_t length = left / (RANGES_PER_THREAD * threads);

	/* A job that ends before any thread is due should not pay for many short batches. */
	if (growth->is_automatic && growth->threads == 1 && !growth->caller_is_idle) {
		const size_t alone =
			left <= 2 * shortest ? left : bd_growth_lone_items(growth, done);

		length = alone > length ? alone : length;
	}
	length = bd_min(length, job->most_rows);
	return bd_min(length > shortest ? length : shortest, left);
}

struct bd_range bd_range_after(struct bd_range last, const struct bd_job *job,
			       const struct bd_growth *growth)
{
	struct bd_range next = { .first = last.end, .input = last.input };

	if (next.first == next.input->end && next.input->next)
		next.input = next.input->next;
	next.end = next.first + range_length(job, growth, next.first, next.input->end - next.first);
	if (job->changes_directories && growth->most > 1) {
		uint64_t bit = 0;

		for (size_t index = next.first; index < next.end; index++)
			next.directories |= bit = directory_bit(job, index);
		while (next.end < job->count && directory_bit(job, next.end) == bit)
			next.end++;
	}
	return next;
}
