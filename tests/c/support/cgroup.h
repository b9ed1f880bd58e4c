/* SPDX-License-Identifier: MIT */
/* One control group for a case, in a guest. */
#ifndef SUPPORT_CGROUP_H
#define SUPPORT_CGROUP_H

#include <sys/types.h>

/* Make it, before the case has threads. */
void cgroup_create(void);
void cgroup_add(pid_t process);
/* The path of one of its files, good until the next call. */
const char *cgroup_file(const char *name);
/* Once its processes are gone. */
void cgroup_remove(void);

#endif
