// SPDX-License-Identifier: MIT

#include "budget.h"

#include <limits.h>

#include "syscall.h"

int bd_soft_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) || limit.rlim_cur > INT_MAX ? INT_MAX
								       : (int)limit.rlim_cur;
}

int bd_budget_ceiling(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur < 2)
		return 0;
	/* One fewer, since under a low limit the device takes the highest number. */
	return (limit.rlim_cur < INT_MAX ? (int)limit.rlim_cur : INT_MAX) / 2 - 1;
}

bool bd_budget_keep(int fd)
{
	if (fd < bd_budget_ceiling())
		return true;
	bd_close(fd);
	return false;
}
