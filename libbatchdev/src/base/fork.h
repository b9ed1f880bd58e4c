/* SPDX-License-Identifier: MIT */
/* Telling what this process did from what it inherited. */
#ifndef BD_FORK_H
#define BD_FORK_H

/* Never 0, and greater in a child of fork than in its parent. */
extern unsigned int bd_generation __attribute__((visibility("hidden")));

#endif
