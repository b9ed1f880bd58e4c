// SPDX-License-Identifier: MIT

#include "driver.h"

#include "base/syscall.h"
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

		if (opened == BD_DEVICE_NO_ROOM || opened == -EMFILE) {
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

static inline long submit_by_write(struct bd_run *run, bd_device device)
{
	struct bd_machine *machine = &run->machine;
	struct batchdev_submission submission = {
		.ops = (uintptr_t)machine->ops,
		.results = (uintptr_t)machine->results,
		.count = machine->count,
		.progress = machine->progress,
	};

	/* If the application has reused the number, a write would land in its file. */
	long result = bd_device_ask(device, BATCHDEV_BIND_WRITE);

	if (result < 0)
		return result;
	run->crossings++;
	/* A filter must not see a write() that the program never made. */
	if (result != BATCHDEV_GATE_OPEN) {
		machine->progress.state = BATCHDEV_STATE_DECLINED;
		machine->progress.gate = result;
		return 0;
	}
	if (bd_driver_is_called_off(run))
		return 0;
	result =
		bd_syscall3(SYS_write, bd_device_fd(device), (long)&submission, sizeof(submission));
	run->crossings++;
	machine->progress = submission.progress;
	return result;
}

long bd_step_write(struct bd_run *run)
{
	return bd_driver_step(run, submit_by_write);
}
