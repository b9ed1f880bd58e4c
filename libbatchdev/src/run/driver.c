// SPDX-License-Identifier: MIT

#include "driver.h"

#include "reason.h"

/* Once an op has run, the batch is finished by any means: a result must not be lost. */
static long give_up(struct bd_run *run, enum batchdev_reason reason, long error)
{
	if (run->backend != BATCHDEV_BACKEND_AUTO && !run->machine.progress.cursor &&
	    reason != BATCHDEV_REASON_SECCOMP) {
		run->reason = reason;
		return error < 0 ? error : -EPROTO;
	}
	bd_run_fall_back(run, reason);
	return 0;
}

long bd_driver_recover(struct bd_run *run, bd_submit *submit, bd_device device, long result)
{
	for (int attempt = 0; attempt < BD_DEVICE_ATTEMPTS; attempt++) {
		if (device && !bd_device_was_lost(device, result))
			return give_up(run, bd_reason_of_refusal(), result);

		const int opened = bd_device_open(run->backend != BATCHDEV_BACKEND_AUTO);

		if (opened == BD_DEVICE_NO_ROOM) {
			bd_run_fall_back(run, BATCHDEV_REASON_DEVICE_ERROR);
			return 0;
		}
		if (opened)
			return give_up(run, bd_reason_of_open_error(opened), opened);

		device = bd_device_current();
		result = device ? submit(run, device) : 0;
		if (run->machine.progress.state != BATCHDEV_STATE_NEW)
			return result;
	}
	return give_up(run, BATCHDEV_REASON_DEVICE_ERROR, -EBADF);
}
