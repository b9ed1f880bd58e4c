/* SPDX-License-Identifier: MIT */
/* batchdev sync */
#ifndef BD_CLI_SYNC_H
#define BD_CLI_SYNC_H

int bd_sync_command(int count, char **words);

#endif
