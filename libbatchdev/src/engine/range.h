/* SPDX-License-Identifier: MIT */
/* Dividing a job's items among its threads. */
#ifndef BD_ENGINE_RANGE_H
#define BD_ENGINE_RANGE_H

#include "job.h"

/* Neighbouring items that one thread claims. */
struct bd_range {
	size_t first, end;
	/* One bit for each directory that it changes. Two directories may share a bit. */
	uint64_t directories;
	struct bd_input *input;
};

/* Some of a job's paths: those of the items from first up to end. */
struct bd_input {
	struct bd_input *next;
	size_t first, end;
	struct bd_paths paths;
};

/* The range that follows, within one input. It is empty if no item is left. */
struct bd_range bd_range_after(struct bd_range last, const struct bd_job *job,
			       const struct bd_growth *growth);

#endif
