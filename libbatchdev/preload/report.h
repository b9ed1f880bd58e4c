/* SPDX-License-Identifier: MIT */
/*
 * The library that `batchdev run` preloads. It passes each call on unchanged, and reports some.
 * Reporting keeps errno, takes no lock, allocates nothing and makes no system call, so it is safe
 * in threads and signal handlers, after fork, and under a seccomp filter. Threads that race over
 * one descriptor can at worst make a wrong hint.
 */
#ifndef BD_PRELOAD_REPORT_H
#define BD_PRELOAD_REPORT_H

#include "prefetch/ring.h"

/* In each of these a path is relative to dir_fd, which may be AT_FDCWD. */
void bd_report(enum bd_use use, int dir_fd, const char *path);
void bd_report_parent(const char *path);

/* From now on fd, which may be AT_FDCWD, stands for this path. */
void bd_note_path(int fd, int dir_fd, const char *path);
/* A child of vfork may have changed what this process knows of its directory. */
void bd_doubt_directory(void);

/* Keep the prefetcher away from a file that is about to be unlinked, or to get a lease. */
uint32_t *bd_claim_for_unlink(const char *path);
uint32_t *bd_claim_for_lease(int fd);
/* Keep it away from all mounts. */
uint32_t *bd_claim_for_unmount(void);
void bd_unclaim(uint32_t *claim);

/* If this is the command's process, stop the prefetcher, so that no mount is busy afterwards. */
void bd_report_exit(void);

#endif
