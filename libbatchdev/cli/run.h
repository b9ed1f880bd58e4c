/* SPDX-License-Identifier: MIT */
#ifndef BD_CLI_RUN_H
#define BD_CLI_RUN_H

/* `batchdev run`: become another command, with a prefetcher beside it. Returns if it can't. */
int bd_run_command(int count, char **words);

#endif
