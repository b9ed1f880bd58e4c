/* SPDX-License-Identifier: MIT */
/* One run of `batchdev du`, and measuring a path of which only the total is printed. */
#ifndef BD_CLI_DU_RUN_H
#define BD_CLI_DU_RUN_H

#include "du_print.h"
#include "tree/du.h"

struct bd_du_run {
	struct bd_du_settings settings;
	struct batchdev_du du;
	struct batchdev_options options;
	/* For the line of progress: what is done, and what is being measured. */
	struct batchdev_size done, size;
	int64_t next_progress;
	bool has_failed;
	/* The sum of the paths so far, and the status of the one that is being listed. */
	bd_amount total;
	struct stat top;
};

/* Once the settings are there. */
void bd_du_run_begin(struct bd_du_run *run, bool has_several_paths);

/* Print the path's line, unless it failed or was counted before, and add it to *sum. */
int bd_du_run_measure(struct bd_du_run *run, const char *path, bd_amount *sum);

#endif
