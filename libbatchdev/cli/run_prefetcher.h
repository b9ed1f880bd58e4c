/* SPDX-License-Identifier: MIT */
/*
 * The prefetcher's process. The command takes over our own, so its signals, its terminal and its
 * status need no passing on. The prefetcher is in another session, is no child that the command
 * could wait for, and holds none of its descriptors but, for the report, standard error.
 */
#ifndef BD_CLI_RUN_PREFETCHER_H
#define BD_CLI_RUN_PREFETCHER_H

#include "prefetch/ring.h"

#define BD_RING_NAME_SIZE 96

struct bd_run_settings {
	bool is_verbose;
	/* Absolute paths, ending in NULL. */
	char **trees;
	/* NULL, or why the command will not be followed. */
	const char *obstacle;
};

/* It runs until this process ends. Gives the value for BD_RING_VARIABLE, or a negative errno. */
int bd_start_prefetcher(struct bd_run_settings *settings, char name[BD_RING_NAME_SIZE]);

/* There is nothing to report, as the command could not start. */
void bd_silence_prefetcher(void);

#endif
