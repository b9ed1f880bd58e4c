/* SPDX-License-Identifier: MIT */
/* Why the driver is not in use, and what mends that. */
#ifndef BATCHDEV_DIAGNOSE_H
#define BATCHDEV_DIAGNOSE_H

#include <batchdev/backend.h>

BATCHDEV_BEGIN_DECLS

/*
 * The reason that batchdev_probe() gives, traced to its cause if the device is
 * missing or refused, or a seccomp filter keeps the driver out. That reads
 * /proc, /sys, /lib/modules and the group database, so it is for error paths,
 * and not for signal handlers.
 */
enum batchdev_reason batchdev_diagnose(enum batchdev_backend wanted);

/* Something that the driver needs of a kernel. */
struct batchdev_requirement {
	const char *name;  /* short, and never changes: "kprobes" */
	const char *cause; /* a sentence for people, on how this kernel falls short */
};

/*
 * What lies behind BATCHDEV_REASON_UNSUPPORTED: the first requirement that the
 * running kernel is seen to fail, or NULL. The result is static.
 */
const struct batchdev_requirement *batchdev_unmet_requirement(void);

/* These return static strings, or NULL for a value that is not a reason. */

/* A short name that never changes: "not-in-group" for BATCHDEV_REASON_NOT_IN_GROUP. */
const char *batchdev_reason_name(enum batchdev_reason reason);

/* A sentence for people to read. */
const char *batchdev_reason_cause(enum batchdev_reason reason);

/* The shell command that mends it, or "" if there is none. */
const char *batchdev_reason_remedy(enum batchdev_reason reason);

BATCHDEV_END_DECLS

#endif
