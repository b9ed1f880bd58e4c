/* SPDX-License-Identifier: MIT */
/*
 * The process's one descriptor of /dev/batch. The program may close it and reuse
 * the number at any time. So each use begins with an ioctl that only the driver
 * knows, and the number is closed only once it is proved to be ours.
 */
#ifndef BD_DEVICE_H
#define BD_DEVICE_H

#include "base/process.h"

/* How often one request opens the device anew, if it is lost each time. */
#define BD_DEVICE_ATTEMPTS 4

/* From bd_device_open(): the program needs the few descriptors that are free. */
#define BD_DEVICE_NO_ROOM 1

static inline int bd_device_fd(bd_device device)
{
	return (int)(uint32_t)device;
}

/* The descriptor, or 0 if there is none yet. */
static inline bd_device bd_device_current(void)
{
	struct bd_process *process = __atomic_load_n(&bd_process, __ATOMIC_ACQUIRE);

	return process ? __atomic_load_n(&process->device, __ATOMIC_ACQUIRE) : 0;
}

/* Why there is no descriptor, if that is known and likely to last; else 0. */
static inline int bd_device_lasting_error(void)
{
	struct bd_process *process = __atomic_load_n(&bd_process, __ATOMIC_ACQUIRE);

	if (!process || __atomic_load_n(&process->device, __ATOMIC_RELAXED))
		return 0;
	return __atomic_load_n(&process->open_error, __ATOMIC_RELAXED);
}

/*
 * Open it unless it is open. Gives 0, BD_DEVICE_NO_ROOM or a negative errno. A
 * lasting failure is remembered, and tried again only on insisting.
 */
int bd_device_open(bool insist);

/*
 * Bind again with these BATCHDEV_BIND_* flags, which shows that the number still
 * names our descriptor. Gives a BATCHDEV_GATE_* or a negative errno.
 */
int bd_device_ask(bd_device device, uint32_t flags);

/* After a request gave this error: if the program closed the descriptor, forget it and say so. */
bool bd_device_was_lost(bd_device device, long error);

#endif
