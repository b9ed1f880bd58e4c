/* SPDX-License-Identifier: MIT */
/* What the two backends in the driver share: finding the device, and doing without it. */
#ifndef BD_DRIVER_H
#define BD_DRIVER_H

#include "device/device.h"
#include "state.h"

/*
 * Enter the driver once, and return what that call gave. The machine's state
 * stays BATCHDEV_STATE_NEW if the driver never took the batch up.
 */
typedef long bd_submit(struct bd_run *run, bd_device device);

/* After a submit to this device, or to none, was not taken up and gave this. */
long bd_driver_recover(struct bd_run *run, bd_submit *submit, bd_device device, long result);

static inline long bd_driver_step(struct bd_run *run, bd_submit *submit)
{
	const bd_device device = bd_device_current();

	run->machine.progress.state = BATCHDEV_STATE_NEW;

	const long result = device ? submit(run, device) : 0;

	if (run->machine.progress.state != BATCHDEV_STATE_NEW)
		return result;
	return bd_driver_recover(run, submit, device, result);
}

/* The driver can't see the flag, so a submit looks at it as late as it can. */
static inline bool bd_driver_is_called_off(struct bd_run *run)
{
	if (!bd_is_interrupted(run->options))
		return false;
	run->machine.progress.state = BATCHDEV_STATE_SIGNALLED;
	return true;
}

/* The backend that submits by write(), which needs nothing more. */
long bd_step_write(struct bd_run *run);

#endif
