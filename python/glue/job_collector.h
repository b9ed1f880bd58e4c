/* SPDX-License-Identifier: MIT */
/*
 * Making bytes of what a job reads. That needs the GIL, so contents wait in a stage
 * until it is full. A file too large for the stage is read straight into its object.
 */
#ifndef BDPY_JOB_COLLECTOR_H
#define BDPY_JOB_COLLECTOR_H

#include "job_results.h"
#include "jobs/read.h"

struct bdpy_collector {
	struct bd_sink sink;
	struct bdpy_results results;
	/* Give str for an item whose name is one. */
	int decodes;
	bool has_failed;
	char *stage;
	size_t used, capacity;
	/* The item that is first in the stage. */
	Py_ssize_t first;
	/* The object of the large file in hand, and its bytes. */
	PyObject *large;
	char *large_data;
};

#endif
