// SPDX-License-Identifier: MIT
/* Submitting by write(). */

#include "device/device.h"
#include "run.h"
#include "base/syscall.h"

long bd_step_write(struct bd_run *run, bd_device device)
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
	/* A filter must not see a write() that the program never made. */
	if (result != BATCHDEV_GATE_OPEN) {
		machine->progress.state = BATCHDEV_STATE_DECLINED;
		machine->progress.gate = result;
		run->crossings++;
		return 0;
	}
	result =
		bd_syscall3(SYS_write, bd_device_fd(device), (long)&submission, sizeof(submission));
	run->crossings += 2;
	machine->progress = submission.progress;
	return result;
}
