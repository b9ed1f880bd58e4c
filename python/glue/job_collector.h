/* SPDX-License-Identifier: MIT */
/*
 * Making bytes of what a job reads. That needs the GIL, so contents wait in a stage
 * until it is full. A file too large for the stage is read straight into its object.
 */
#ifndef BDPY_JOB_COLLECTOR_H
#define BDPY_JOB_COLLECTOR_H

#include "jobs/read.h"
#include "job_results.h"

struct bdpy_collector {
	struct bd_sink sink;
	const struct bdpy_results *results;
	/* Give str for an item whose name is one. */
	bool decodes;
	char *stage;
	size_t used, capacity;
	/* The item that is first in the stage. */
	Py_ssize_t first;
	/* The object of the large file in hand, and its bytes. */
	PyObject *large;
	char *large_data;
};

/* These two need the GIL, and may set an exception. The sink is used without it. */
bool bdpy_collector_begin(struct bdpy_collector *collector, const struct bdpy_results *results);
void bdpy_collector_end(struct bdpy_collector *collector);

#endif
