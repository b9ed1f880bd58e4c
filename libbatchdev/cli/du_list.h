/* SPDX-License-Identifier: MIT */
#ifndef BD_CLI_DU_LIST_H
#define BD_CLI_DU_LIST_H

#include "du_run.h"

/* Print the lines for one path, and add it to the total. */
int bd_du_list(struct bd_du_run *run, const char *path);

#endif
