// SPDX-License-Identifier: MIT

#include "backend_write.h"

#include "base/syscall.h"
#include "driver.h"

static inline long submit(struct bd_run *run, bd_device device)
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
	return bd_driver_step(run, submit);
}
