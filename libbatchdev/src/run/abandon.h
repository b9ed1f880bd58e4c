/* SPDX-License-Identifier: MIT */
/* Cleaning up after a batch that is given up part-way. */
#ifndef BD_ABANDON_H
#define BD_ABANDON_H

#include "state.h"

/* Give the remaining ops their results, running only those that clean up. */
void bd_abandon(struct bd_run *run);

#endif
