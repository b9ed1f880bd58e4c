/* SPDX-License-Identifier: MIT */
/*
 * The process's one budget for descriptors that are held only for speed: the numbers
 * below half of RLIMIT_NOFILE. The kernel hands out the lowest free number, so all
 * that keep to this leave the upper half to the program, with no count to share.
 */
#ifndef BD_BUDGET_H
#define BD_BUDGET_H

#include <stdbool.h>
#include <sys/resource.h>

/* INT_MAX if it is more, or is hidden. */
int bd_soft_limit(int resource);

/* Numbers below this are in the budget. */
int bd_budget_ceiling(void);

/* Close fd and return false, unless it is in the budget. */
bool bd_budget_keep(int fd);

#endif
