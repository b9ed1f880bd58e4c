/* SPDX-License-Identifier: MIT */
/* Words for the failures that sync gives a meaning of its own, for the command and for Python. */
#ifndef BD_SYNC_EXPLAIN_H
#define BD_SYNC_EXPLAIN_H

#include <stdbool.h>

const char *bd_sync_explain(int error, bool is_source_top);

#endif
