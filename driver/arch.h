/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Picks the file that holds all that the driver knows of this processor. */
#ifndef BD_ARCH_H
#define BD_ARCH_H

#include <linux/compiler.h>

/* Older kernels lack it. It spares a large local from being cleared. */
#ifndef __uninitialized
#define __uninitialized
#endif

#if defined(CONFIG_X86_64) && defined(CONFIG_HAVE_STATIC_CALL)
#include "arch/x86_64.h"
#else
#error "batchdev needs x86-64"
#endif

#endif
