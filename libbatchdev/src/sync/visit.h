/* SPDX-License-Identifier: MIT */
/* The hooks of both passes. */
#ifndef BD_SYNC_VISIT_H
#define BD_SYNC_VISIT_H

#include "job.h"

int bd_sync_start(struct bd_tree *tree);
int bd_sync_visit(struct bd_tree *tree);
int bd_sync_leave(struct bd_tree *tree, struct bd_directory *directory);

#endif
