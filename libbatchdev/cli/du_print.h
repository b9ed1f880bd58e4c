/* SPDX-License-Identifier: MIT */
/* The lines of `batchdev du`. */
#ifndef BD_CLI_DU_PRINT_H
#define BD_CLI_DU_PRINT_H

#include "du_settings.h"

void bd_du_print(const struct bd_du_settings *settings, bd_amount amount, const char *path);

/* The same, if the amount passes the threshold. */
void bd_du_print_entry(const struct bd_du_settings *settings, bd_amount amount, const char *path);

#endif
