/* SPDX-License-Identifier: MIT */
#ifndef BD_CLI_COMMAND_H
#define BD_CLI_COMMAND_H

/* The whole batchdev command, which the Python package runs too. Returns its exit status. */
int bd_command(int count, char **words);

#endif
