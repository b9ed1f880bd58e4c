/* SPDX-License-Identifier: MIT */
/* Why the driver is not in use, from what it or the kernel answered. */
#ifndef BD_REASON_H
#define BD_REASON_H

#include <batchdev/backend.h>

enum batchdev_reason bd_reason_of_gate(unsigned int gate);
enum batchdev_reason bd_reason_of_open_error(int error);
/* For a request that failed on a descriptor which is still ours. */
enum batchdev_reason bd_reason_of_refusal(void);

static inline bool bd_seccomp_is_on(void)
{
	return bd_reason_of_refusal() == BATCHDEV_REASON_SECCOMP;
}

#endif
