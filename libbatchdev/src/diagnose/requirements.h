/* SPDX-License-Identifier: MIT */
#ifndef BD_DIAGNOSE_REQUIREMENTS_H
#define BD_DIAGNOSE_REQUIREMENTS_H

#include <stdbool.h>
#include <sys/utsname.h>

/* Whether there is no driver for this kernel's architecture. */
bool bd_is_other_architecture(const struct utsname *kernel);

#endif
