/* SPDX-License-Identifier: MIT */
#ifndef BD_ENGINE_CPUS_H
#define BD_ENGINE_CPUS_H

/* How many CPUs the calling thread can keep busy, by its affinity and its cgroup's quota. */
unsigned int bd_usable_cpus(void);

#endif
