/* SPDX-License-Identifier: MIT */
/* Have strace or the kernel's audit watch a case's system calls. */
#ifndef SUPPORT_OBSERVERS_H
#define SUPPORT_OBSERVERS_H

#include "check.h"

/*
 * Log these calls, such as "read,close", in the file "trace", which is whole once detached.
 * Match only the start of a call: strace splits its line if another thread exits meanwhile.
 */
void attach_strace(const char *calls);
void detach_strace(void);

/* Only a process made after audit is enabled is audited, so this runs the check in a child. */
void with_audit(void (*check)(void));

/* Once within that check: add a rule for these call numbers. No failure leaves it behind. */
#define AUDIT_CALLS(...) \
	audit_calls((const int[]){ __VA_ARGS__ }, COUNT_OF(((const int[]){ __VA_ARGS__ })))
void audit_calls(const int *numbers, size_t count);

/* A netlink socket that receives each record. */
int open_audit_log(void);

#endif
