/* SPDX-License-Identifier: MIT */
/* Whether a seccomp filter keeps the driver out, and how. */
#ifndef BD_DIAGNOSE_SECCOMP_H
#define BD_DIAGNOSE_SECCOMP_H

#include <batchdev/backend.h>

bool bd_seccomp_is_on(void);

/* Whether a filter refuses one of the calls by which that backend reaches the driver. */
bool bd_seccomp_refuses_device(enum batchdev_backend wanted);

/* Why the driver declines a filtered thread, or BATCHDEV_REASON_SECCOMP if that is hidden. */
enum batchdev_reason bd_seccomp_explain_decline(void);

#endif
