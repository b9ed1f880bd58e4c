/* SPDX-License-Identifier: MIT */
#ifndef BD_CLI_DU_H
#define BD_CLI_DU_H

/* `batchdev du`: what GNU du prints, with -s as the default. */
int bd_du_command(int count, char **words);

#endif
