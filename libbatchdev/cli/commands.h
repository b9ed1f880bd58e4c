/* SPDX-License-Identifier: MIT */
/* The subcommands. Each is given its own words, and returns the exit status. */
#ifndef BD_CLI_COMMANDS_H
#define BD_CLI_COMMANDS_H

/* What GNU du prints, with -s as the default. */
int bd_du_command(int count, char **words);
int bd_sync_command(int count, char **words);
/* Become another command, with a prefetcher beside it. Returns only if it can't. */
int bd_run_command(int count, char **words);
/* Which backend a program would get, and if not the driver, why. */
int bd_doctor_command(int count, char **words);

#endif
