/* SPDX-License-Identifier: MIT */
/* What one play of a scenario did, in memory that it shares with the process that judges it. */
#ifndef TRANSCRIPT_H
#define TRANSCRIPT_H

#include "differential.h"

#define MOST_LINES 16384
#define NOT_A_CALL (-1)

struct line {
	/* The step, or the statement that looked. */
	const char *file;
	int number;
	const char *what;
	long nr;
	long value;
};

struct transcript {
	size_t length;
	/* Steps whose outcome was not the one named. */
	int surprises;
	struct line lines[MOST_LINES];
};

/* Play the scenario in this process, which is then fit for nothing else. */
void transcript_record(struct transcript *into, const struct scenario *scenario,
		       enum batchdev_backend backend);

#endif
