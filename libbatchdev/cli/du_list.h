/* SPDX-License-Identifier: MIT */
#ifndef BD_CLI_DU_LIST_H
#define BD_CLI_DU_LIST_H

#include "du_run.h"

/* As bd_du_run_measure(), with lines for what is below the path too. */
int bd_du_list(struct bd_du_run *run, const char *path, bd_amount *sum);

#endif
